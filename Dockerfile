# `make image` builds the static binary and puts it, with the CA certificates, under target/image.
FROM scratch
COPY target/image/ /
USER 65532:65532
ENTRYPOINT ["/inferslo"]
