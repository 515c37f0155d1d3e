# Written by `make crds` from the types in src/api.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: benchmarkruns.inferslo.dev
spec:
  group: inferslo.dev
  names:
    categories:
    - inferslo
    kind: BenchmarkRun
    plural: benchmarkruns
    shortNames:
    - bench
    singular: benchmarkrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.outcome
      name: Outcome
      type: string
    - jsonPath: .status.summary.attainmentPercent
      name: Attainment
      type: number
    - jsonPath: .status.summary.goodput.requestsPerSecond
      name: Goodput
      type: number
    - jsonPath: .status.summary.ttftMs.p99
      name: P99-TTFT-ms
      type: number
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Loads a model server and says whether it met its SLO.
        properties:
          spec:
            description: |-
              What to measure. A change starts a new run and withdraws the old verdict, unless it is to `mode`, `suspend`,
              `triggers`, `timeouts`, `historyLimit`, `output` or `pod`.
            properties:
              baseline:
                description: An earlier report of the same workload, and how far behind it a run may fall.
                properties:
                  file:
                    description: >-
                      A `report.json`. If it is in this run's own `output.configMap`, that need not
                      exist yet.
                    properties:
                      configMap:
                        description: A key of a ConfigMap in this namespace.
                        properties:
                          key:
                            description: The key within it.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      path:
                        description: A local file, relative to the manifest. Only for `inferslo run`.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      pvc:
                        description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                        properties:
                          name:
                            description: The claim's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          path:
                            description: The file's path from the root of the volume.
                            maxLength: 1024
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: must not contain ..
                              rule: "!self.matches('(^|/)[.][.](/|$)')"
                        required:
                        - name
                        - path
                        type: object
                      url:
                        description: A file to download. Messages leave out its query, which may hold a signature.
                        maxLength: 4096
                        pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of configMap, pvc, url, path
                      rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                  maxRegressionPercent:
                    description: By how many percent each figure of the summary may be worse than the baseline's.
                    properties:
                      e2eP95:
                        description: The rise of the p95 time to the end of a reply.
                        minimum: 0.0
                        type: number
                      goodput:
                        description: The fall of the good requests a second.
                        maximum: 100.0
                        minimum: 0.0
                        type: number
                      tpotP95:
                        description: The rise of the p95 time for each later token.
                        minimum: 0.0
                        type: number
                      ttftP95:
                        description: The rise of the p95 time to the first token.
                        minimum: 0.0
                        type: number
                    type: object
                    x-kubernetes-validations:
                    - message: limit at least one figure
                      rule: has(self.ttftP95) || has(self.tpotP95) || has(self.e2eP95) || has(self.goodput)
                required:
                - file
                - maxRegressionPercent
                type: object
              historyLimit:
                description: "How many runs `status.history` lists. Default: 10."
                maximum: 100.0
                minimum: 1.0
                type: integer
              load:
                default:
                  arrival: Poisson
                  maxSendLag: 100ms
                  requestTimeout: 2m
                  workers: 1
                description: The load to apply.
                properties:
                  abortOn:
                    description: >-
                      Signs that the server is in trouble. Either stops all load, and the run is
                      `Aborted`.
                    properties:
                      errorPercent:
                        description: >-
                          The percentage of a worker's last 50 requests that failed. It is judged from
                          the 20th of each stage on.
                        maximum: 100.0
                        minimum: 1.0
                        type: number
                      waitingRequests:
                        description: >-
                          The requests in any one pod's queue, whoever sent them. Each pod's `/metrics`
                          is read twice a second.
                        maximum: 1000000.0
                        minimum: 1.0
                        type: integer
                    type: object
                  arrival:
                    default: Poisson
                    description: How the sends of a `rate` stage are spaced.
                    enum:
                    - Poisson
                    - Constant
                    - Gamma
                    type: string
                  burstiness:
                    description: "The shape of `Gamma` arrivals: under 1 is burstier than Poisson, over 1 smoother. Default: 0.5."
                    maximum: 1000.0
                    minimum: 0.01
                    type: number
                    x-kubernetes-validations:
                    - message: must be at least 0.01
                      rule: double(self) >= 0.01
                  hangUp:
                    description: >-
                      Callers that close their connection early. They load the server, but are
                      neither failures nor passes.
                    properties:
                      after:
                        description: "How long after its send each hangs up. Default: at its first token."
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: duration(self) > duration('0s')
                      percent:
                        description: Their percentage of all requests.
                        maximum: 99.0
                        minimum: 0.0
                        type: number
                    required:
                    - percent
                    type: object
                  maxInFlight:
                    description: "The most requests in flight, divided among the workers. A send past it fails as `skipped`. Default: no limit."
                    maximum: 1000000.0
                    minimum: 1.0
                    type: integer
                  maxSendLag:
                    default: 100ms
                    description: >-
                      The run is `Inconclusive` if the p99 of how late requests were sent, or replies
                      read, passes this in an enforced stage.
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  repeats:
                    description: "How many times to run the stages or the trace, each time with a fresh draw. Default: 1."
                    maximum: 64.0
                    minimum: 1.0
                    type: integer
                  requestTimeout:
                    default: 2m
                    description: How long a request may take, from its send to the end of its reply.
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  search:
                    description: Finds the highest rate that meets the SLO, in place of `stages`.
                    properties:
                      maxRate:
                        description: The highest rate to try.
                        maximum: 100000.0
                        minimum: 0.001
                        type: number
                        x-kubernetes-validations:
                        - message: must be at least 0.001
                          rule: double(self) >= 0.001
                      minRate:
                        description: >-
                          The first rate to try, in requests a second. Without `requiredRate`, the run
                          passes if this one does.
                        maximum: 100000.0
                        minimum: 0.001
                        type: number
                        x-kubernetes-validations:
                        - message: must be at least 0.001
                          rule: double(self) >= 0.001
                      precisionPercent:
                        default: 5.0
                        description: The search ends when a rate that misses is within this much of one that passes.
                        maximum: 100.0
                        minimum: 0.5
                        type: number
                        x-kubernetes-validations:
                        - message: must be at least 0.5
                          rule: double(self) >= 0.5
                      requiredRate:
                        description: "The rate that you need. A lower capacity is a miss. Default: `minRate`."
                        maximum: 100000.0
                        minimum: 0.001
                        type: number
                        x-kubernetes-validations:
                        - message: must be at least 0.001
                          rule: double(self) >= 0.001
                      stepDuration:
                        default: 1m
                        description: >-
                          How long to try each rate. A step lasts longer where it needs to for
                          `slo.minRequests`.
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: duration(self) > duration('0s')
                    required:
                    - maxRate
                    - minRate
                    type: object
                    x-kubernetes-validations:
                    - message: minRate must not be over maxRate
                      rule: double(self.minRate) <= double(self.maxRate)
                    - message: requiredRate must not be over maxRate
                      rule: "!has(self.requiredRate) || double(self.requiredRate) <= double(self.maxRate)"
                  stages:
                    description: The stages, in order. Each starts when the one before has had all its replies.
                    items:
                      description: A spell of load. Its figures are totals over all workers.
                      properties:
                        concurrency:
                          description: Requests kept in flight.
                          maximum: 100000.0
                          minimum: 1.0
                          type: integer
                        duration:
                          description: How long to send for.
                          maxLength: 32
                          pattern: >-
                            ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                          type: string
                          x-kubernetes-validations:
                          - message: must be longer than zero
                            rule: duration(self) > duration('0s')
                        enforce:
                          default: true
                          description: Whether the stage counts towards the verdict. It is reported either way.
                          type: boolean
                        rampTo:
                          description: The rate at the end of the stage, which `rate` changes to evenly.
                          maximum: 100000.0
                          minimum: 0.001
                          type: number
                          x-kubernetes-validations:
                          - message: must be at least 0.001
                            rule: double(self) >= 0.001
                        rate:
                          description: Requests a second, sent whether or not earlier ones have been answered.
                          maximum: 100000.0
                          minimum: 0.001
                          type: number
                          x-kubernetes-validations:
                          - message: must be at least 0.001
                            rule: double(self) >= 0.001
                        requests:
                          description: How many requests to send.
                          maximum: 1000000000.0
                          minimum: 1.0
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of rate, concurrency
                        rule: "[has(self.rate), has(self.concurrency)].exists_one(present, present)"
                      - message: set exactly one of duration, requests
                        rule: "[has(self.duration), has(self.requests)].exists_one(present, present)"
                      - message: rampTo needs rate, which is where the ramp starts
                        rule: "!has(self.rampTo) || has(self.rate)"
                    maxItems: 64
                    minItems: 1
                    type: array
                  warmup:
                    description: "How long to apply the first stage's load before measuring. Default: no warm-up."
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                  workers:
                    default: 1
                    description: "How many load pods share the stages. With `route: Pods`, at most one for each endpoint is started."
                    maximum: 64.0
                    minimum: 1.0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: "burstiness applies only to arrival: Gamma"
                  rule: "!has(self.burstiness) || self.arrival == 'Gamma'"
                - message: maxInFlight must not be under workers, or under a stage's concurrency
                  rule: "!has(self.maxInFlight) || (self.maxInFlight >= self.workers && (!has(self.stages) || self.stages.all(s, !has(s.concurrency) || s.concurrency <= self.maxInFlight)))"
                - message: repeats does not apply to a search, and must make at most 64 stages in all
                  rule: "!has(self.repeats) || (!has(self.search) && (!has(self.stages) || size(self.stages) * self.repeats <= 64))"
              mode:
                description: "Under `Gate`, `Ready` carries the verdict. Under `Monitor`, it only says that the run is set up. Default: `Gate`."
                enum:
                - Gate
                - Monitor
                type: string
              models:
                description: "The models that requests are split across. Default: those of your log's rows, or else the first that the server lists."
                items:
                  description: A model and its part of the load.
                  properties:
                    adapter:
                      description: "Whether it is a LoRA adapter, which TGI and SGLang must be told. Default: false."
                      type: boolean
                    enforce:
                      default: true
                      description: Whether the model counts towards the verdict. It is reported either way.
                      type: boolean
                    name:
                      description: The name that requests carry, of at most 256 bytes.
                      maxLength: 256
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be at most 256 bytes
                        rule: size(bytes(self)) <= 256
                    objective:
                      description: Overrides `target.objective`.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    share:
                      description: Its fraction of the requests. Shares sum to 1, or are all left out and equal.
                      maximum: 1.0
                      minimum: 0.0
                      type: number
                    slo:
                      description: Overrides the run's `slo`, field by field.
                      properties:
                        attainmentPercent:
                          description: "The least percentage of requests that must succeed within every limit. Default: 95."
                          maximum: 100.0
                          minimum: 0.0
                          type: number
                        confidencePercent:
                          description: >-
                            If set, a verdict is `Inconclusive` unless the attainment's interval at this
                            confidence lies on one side of the target.
                          maximum: 99.99
                          minimum: 50.0
                          type: number
                        e2e:
                          description: The longest time to the end of the reply.
                          maxLength: 32
                          pattern: >-
                            ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                          type: string
                          x-kubernetes-validations:
                          - message: must be longer than zero
                            rule: duration(self) > duration('0s')
                        minRequests:
                          description: "The fewest requests that a model is judged on. Default: 20."
                          maximum: 1000000000.0
                          minimum: 1.0
                          type: integer
                        tpot:
                          description: The longest mean time for each token after the first.
                          maxLength: 32
                          pattern: >-
                            ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                          type: string
                          x-kubernetes-validations:
                          - message: must be longer than zero
                            rule: duration(self) > duration('0s')
                        ttft:
                          description: The longest time to the first token.
                          maxLength: 32
                          pattern: >-
                            ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                          type: string
                          x-kubernetes-validations:
                          - message: must be longer than zero
                            rule: duration(self) > duration('0s')
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-validations:
                - message: a model name is repeated
                  rule: self.all(a, self.exists_one(b, b.name == a.name))
                - message: give every model a share, or none
                  rule: self.all(m, has(m.share)) || self.all(m, !has(m.share))
                - message: shares must sum to 1
                  rule: >-
                    self.size() == 0 || self.exists(m, !has(m.share)) || [self.map(m,
                    double(m.share)).sum()].all(total, total > 0.999999 && total < 1.000001)
              output:
                description: Where to keep results. A change starts no run.
                properties:
                  bucket:
                    description: A place in S3 or GCS for the report and the record of each request.
                    properties:
                      credentialsSecret:
                        description: |-
                          A Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, or with `GOOGLE_SERVICE_ACCOUNT_KEY`.
                          Default: the identity that the cloud gives the pod.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      endpoint:
                        description: The address of a server other than Amazon's or Google's.
                        maxLength: 2048
                        pattern: ^https?://[^\s/?#@]+(/[^\s?#]*)?$
                        type: string
                      region:
                        description: "Default: `us-east-1`."
                        maxLength: 64
                        pattern: ^[-a-zA-Z0-9]+$
                        type: string
                      url:
                        description: Such as `s3://bench/chat` or `gs://bench/chat`. Each run gets a folder under it.
                        maxLength: 512
                        pattern: ^(s3|gs)://[a-z0-9][-a-z0-9._]*(/[\w=][-\w.=]*)*/?$
                        type: string
                    required:
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: region applies only to s3://
                      rule: self.url.startsWith('s3:') || !has(self.region)
                  configMap:
                    description: >-
                      A ConfigMap for the last passing report, under `report.json`. It outlives this
                      resource.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tokenGaps:
                    description: "Whether each record has the gaps between its tokens, which makes it several times as large. Default: false."
                    type: boolean
                type: object
              pod:
                description: >-
                  Settings for the pods that inferslo makes, each as in a pod's own spec. A
                  change starts no run.
                properties:
                  affinity:
                    description: As in a pod's spec.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  annotations:
                    additionalProperties:
                      type: string
                    description: More annotations.
                    type: object
                  ca:
                    description: >-
                      Certificates in PEM, which the pods trust beside the image's. In place of the
                      chart's `jobs.ca`.
                    maxLength: 65536
                    pattern: ^$|-----BEGIN CERTIFICATE-----
                    type: string
                    x-kubernetes-validations:
                    - message: must hold no private key
                      rule: "!self.contains('PRIVATE KEY')"
                  env:
                    description: >-
                      The proxy for downloads and uploads. Each variable replaces that of its name in
                      the chart's `jobs.env`.
                    items:
                      description: An environment variable. Set exactly one of `value` and `valueFrom`.
                      properties:
                        name:
                          description: Only these can be set here. The chart's `jobs.env` takes any.
                          enum:
                          - HTTP_PROXY
                          - HTTPS_PROXY
                          - NO_PROXY
                          type: string
                        value:
                          description: Whoever can read the resource can read this.
                          maxLength: 8192
                          type: string
                        valueFrom:
                          description: For a value that holds a password.
                          properties:
                            secretKeyRef:
                              description: One key of a ConfigMap or a Secret.
                              properties:
                                key:
                                  description: The key within it.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of value, valueFrom
                        rule: "[has(self.value), has(self.valueFrom)].exists_one(present, present)"
                    maxItems: 3
                    type: array
                    x-kubernetes-validations:
                    - message: a name is repeated
                      rule: self.all(a, self.exists_one(b, b.name == a.name))
                  imagePullSecrets:
                    description: In place of the chart's `jobs.imagePullSecrets`.
                    items:
                      description: >-
                        An object of one of Kubernetes's own types. A field that the type lacks is
                        refused.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: inferslo's own labels come before these.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: In place of the chart's `jobs.nodeSelector`.
                    type: object
                  resources:
                    description: In place of the chart's `jobs.resources`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: >-
                      An account to run as, such as one with a cloud identity. It is given the Role
                      that the pods need.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tolerations:
                    description: In place of the chart's `jobs.tolerations`.
                    items:
                      description: >-
                        An object of one of Kubernetes's own types. A field that the type lacks is
                        refused.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              revision:
                description: Free text. Change it in the commit that changes the server, to measure again.
                maxLength: 256
                type: string
              slo:
                description: The limits that a good request meets, and how many requests must be good.
                properties:
                  attainmentPercent:
                    description: "The least percentage of requests that must succeed within every limit. Default: 95."
                    maximum: 100.0
                    minimum: 0.0
                    type: number
                  confidencePercent:
                    description: >-
                      If set, a verdict is `Inconclusive` unless the attainment's interval at this
                      confidence lies on one side of the target.
                    maximum: 99.99
                    minimum: 50.0
                    type: number
                  e2e:
                    description: The longest time to the end of the reply.
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  minRequests:
                    description: "The fewest requests that a model is judged on. Default: 20."
                    maximum: 1000000000.0
                    minimum: 1.0
                    type: integer
                  tpot:
                    description: The longest mean time for each token after the first.
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  ttft:
                    description: The longest time to the first token.
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                type: object
              suspend:
                description: "Stops a run in flight, and starts none. Default: false."
                type: boolean
              target:
                description: The servers to measure. Set exactly one of `url`, `service` and `inferencePool`.
                properties:
                  apiKey:
                    description: The server's API key. Outside a cluster, set `INFERSLO_API_KEY`.
                    properties:
                      header:
                        description: "A header that takes the bare key. Default: `Authorization`, after `Bearer`."
                        maxLength: 128
                        pattern: ^[-!#$%&'*+.^_`|~0-9a-zA-Z]+$
                        type: string
                      secretKeyRef:
                        description: One key of a ConfigMap or a Secret.
                        properties:
                          key:
                            description: The key within it.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - secretKeyRef
                    type: object
                  contextTokens:
                    description: "The most tokens of prompt and reply together. Rows of a file past it are left out. Default: what the server says."
                    maximum: 100000000.0
                    minimum: 2.0
                    type: integer
                  expectImage:
                    description: >-
                      An image, as the pods' spec has it. No load is sent until every pod is Ready
                      with a container of it.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  expectLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      Labels, such as a template's hash. No load is sent until every pod is Ready
                      with all of them.
                    maxProperties: 32
                    type: object
                  extraBody:
                    description: More fields for each request's body, such as `temperature`. Objects are merged.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  headers:
                    additionalProperties:
                      type: string
                    description: More headers for each request. Whoever can read this resource can read them.
                    maxProperties: 32
                    type: object
                  ignoreEos:
                    default: true
                    description: Sends `ignore_eos`, so that replies have the length that the workload asks for.
                    type: boolean
                  inferencePool:
                    description: An InferencePool in this namespace, of version v1 or v1alpha2.
                    properties:
                      address:
                        description: The gateway's URL, in place of the address in the Gateway's status.
                        maxLength: 2048
                        pattern: ^https?://[^\s/?#@]+(/[^\s?#]*)?$
                        type: string
                      httpRoute:
                        description: The HTTPRoute to follow. Needed only if several lead to the pool.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      name:
                        description: The InferencePool's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      route:
                        default: Gateway
                        description: "`Gateway` measures what clients see. `Pods` calls each pod directly, which gives samples."
                        enum:
                        - Gateway
                        - Pods
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: "httpRoute and address apply only to route: Gateway"
                      rule: self.route == 'Gateway' || !(has(self.httpRoute) || has(self.address))
                  maxTokensField:
                    description: "The field that limits a reply's length. Default: `max_completion_tokens` for chat, else `max_tokens`."
                    enum:
                    - max_tokens
                    - max_completion_tokens
                    - null
                    type: string
                  metrics:
                    description: Where each server has its Prometheus metrics.
                    properties:
                      path:
                        description: "Default: `/metrics`, or else `/prometheus/metrics`."
                        maxLength: 1024
                        pattern: ^/[^\s?#]*$
                        type: string
                      port:
                        description: "Default: the port that takes the requests."
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                    type: object
                  objective:
                    description: The InferenceObjective that requests name to the gateway.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  path:
                    description: "The whole path and query of each request, such as `/openai/v1/chat/completions?api-version=preview`. Default: the API's own."
                    maxLength: 2048
                    pattern: ^/[!"$-~]*$
                    type: string
                  protocol:
                    default: OpenAICompletions
                    description: The API to call.
                    enum:
                    - OpenAICompletions
                    - OpenAIChat
                    - JetStream
                    - JetStreamV1
                    - TGI
                    - Triton
                    - SGLang
                    - OpenAIResponses
                    - AnthropicMessages
                    - OpenAIEmbeddings
                    type: string
                  sendSloHeaders:
                    description: "Tells the gateway each request's TTFT and TPOT limits. Default: false."
                    type: boolean
                  service:
                    description: A Service in this namespace.
                    properties:
                      name:
                        description: The Service's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      port:
                        description: The Service's port. May be left out if it has only one.
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                      route:
                        description: "`Service` measures what clients see. `Pods` calls each server directly, which gives samples. Default: `Service`."
                        enum:
                        - Service
                        - Pods
                        type: string
                      servers:
                        description: The model servers, where the Service's own pods are a router in front of them.
                        properties:
                          port:
                            description: The port on which they take requests.
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                          selector:
                            additionalProperties:
                              type: string
                            description: The labels of their pods, in this namespace.
                            maxProperties: 32
                            minProperties: 1
                            type: object
                        required:
                        - port
                        - selector
                        type: object
                    required:
                    - name
                    type: object
                  sloHeaders:
                    description: Headers for the limits, in place of the gateway's.
                    properties:
                      tpot:
                        description: The header for the TPOT limit.
                        maxLength: 128
                        pattern: ^[-!#$%&'*+.^_`|~0-9a-zA-Z]+$
                        type: string
                      ttft:
                        description: The header for the TTFT limit.
                        maxLength: 128
                        pattern: ^[-!#$%&'*+.^_`|~0-9a-zA-Z]+$
                        type: string
                      unit:
                        description: "Default: `ms`."
                        enum:
                        - s
                        - ms
                        - us
                        - null
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: name a header for ttft, tpot or both
                      rule: has(self.ttft) || has(self.tpot)
                  stream:
                    description: "Whether replies are streamed. If not, there is no TTFT or TPOT. Default: true."
                    type: boolean
                  tls:
                    description: Calls the target over TLS.
                    properties:
                      ca:
                        description: The authorities to trust, in PEM, in place of the public ones.
                        properties:
                          configMap:
                            description: A key of a ConfigMap in this namespace.
                            properties:
                              key:
                                description: The key within it.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          path:
                            description: A local file, relative to the manifest. Only for `inferslo run`.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          pvc:
                            description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                            properties:
                              name:
                                description: The claim's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              path:
                                description: The file's path from the root of the volume.
                                maxLength: 1024
                                minLength: 1
                                type: string
                                x-kubernetes-validations:
                                - message: must not contain ..
                                  rule: "!self.matches('(^|/)[.][.](/|$)')"
                            required:
                            - name
                            - path
                            type: object
                          url:
                            description: A file to download. Messages leave out its query, which may hold a signature.
                            maxLength: 4096
                            pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of configMap, pvc, url, path
                          rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                      clientCertSecret:
                        description: A Secret with a client certificate in `tls.crt` and its key in `tls.key`.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      serverName:
                        description: "The name that the server's certificate must have. Default: the one that is called."
                        maxLength: 253
                        minLength: 1
                        type: string
                    type: object
                  url:
                    description: >-
                      The address of one server, such as `http://vllm:8000`. A final `/v1` may be
                      left out.
                    maxLength: 2048
                    pattern: ^https?://[^\s/?#@]+(/[^\s?#]*)?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of url, service, inferencePool
                  rule: "[has(self.url), has(self.service), has(self.inferencePool)].exists_one(present, present)"
                - message: tls needs a url or an address that starts with https
                  rule: "!has(self.tls) || ((!has(self.url) || self.url.startsWith('https:')) && (!has(self.inferencePool) || !has(self.inferencePool.address) || self.inferencePool.address.startsWith('https:')))"
                - message: "sloHeaders needs sendSloHeaders: true"
                  rule: "!has(self.sloHeaders) || (has(self.sendSloHeaders) && self.sendSloHeaders)"
                - message: JetStreamV1 always streams
                  rule: self.protocol != 'JetStreamV1' || !has(self.stream) || self.stream
                - message: expectImage needs a service or an inferencePool, since a url has no known pods
                  rule: "!has(self.url) || !has(self.expectImage)"
                - message: expectLabels needs a service or an inferencePool, since a url has no known pods
                  rule: "!has(self.url) || !has(self.expectLabels)"
                - message: maxTokensField applies only to OpenAICompletions and OpenAIChat
                  rule: "!has(self.maxTokensField) || self.protocol in ['OpenAICompletions', 'OpenAIChat']"
              timeouts:
                description: How long a run on a cluster waits.
                properties:
                  orders:
                    description: "For the next order, after which a load pod exits. It counts from when the last worker ends its stage. Default: 15m."
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  start:
                    description: "For every load pod to start and prepare. Default: 10m."
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  target:
                    description: "For the target to be ready, and free of other runs. Default: 1h."
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                type: object
              tokenizer:
                description: >-
                  The model's `tokenizer.json`, which makes prompt lengths exact. Set exactly one
                  of `huggingFace` and `file`.
                properties:
                  file:
                    description: A file, gzipped or not.
                    properties:
                      configMap:
                        description: A key of a ConfigMap in this namespace.
                        properties:
                          key:
                            description: The key within it.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      path:
                        description: A local file, relative to the manifest. Only for `inferslo run`.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      pvc:
                        description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                        properties:
                          name:
                            description: The claim's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          path:
                            description: The file's path from the root of the volume.
                            maxLength: 1024
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: must not contain ..
                              rule: "!self.matches('(^|/)[.][.](/|$)')"
                        required:
                        - name
                        - path
                        type: object
                      url:
                        description: A file to download. Messages leave out its query, which may hold a signature.
                        maxLength: 4096
                        pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of configMap, pvc, url, path
                      rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                  huggingFace:
                    description: A repository on the Hugging Face hub.
                    properties:
                      endpoint:
                        description: "A mirror's URL. Default: `HF_ENDPOINT`, or else the public hub."
                        maxLength: 2048
                        pattern: ^https?://[^\s/?#@]+(/[^\s?#]*)?$
                        type: string
                      repo:
                        description: Such as `openai-community/gpt2`.
                        maxLength: 200
                        pattern: ^[a-zA-Z0-9][-\w.]*(/[a-zA-Z0-9][-\w.]*)?$
                        type: string
                      revision:
                        description: "A branch, tag or commit. Default: `main`."
                        maxLength: 200
                        pattern: ^[a-zA-Z0-9][-\w./]*$
                        type: string
                      tokenSecretRef:
                        description: The Secret that holds an access token. Outside a cluster, set `HF_TOKEN`.
                        properties:
                          key:
                            description: The key within it.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - repo
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of huggingFace, file
                  rule: "[has(self.huggingFace), has(self.file)].exists_one(present, present)"
              triggers:
                description: >-
                  What runs it again, besides a change of the spec or of the annotation
                  `inferslo.dev/rerun`.
                properties:
                  onRollout:
                    description: "Withdraws the verdict and runs again when the target gets pods of a new template. Default: false."
                    type: boolean
                  schedule:
                    description: >-
                      A cron expression in UTC, such as `0 * * * *`. The last verdict stands until a
                      scheduled run ends.
                    maxLength: 128
                    type: string
                type: object
              workload:
                description: The prompts. Set exactly one of `random`, `sharedPrefix`, `dataset` and `trace`.
                properties:
                  batch:
                    description: "How many prompts each request for embeddings carries. Default: 1."
                    maximum: 2048.0
                    minimum: 1.0
                    type: integer
                  dataset:
                    description: Prompts from a file.
                    properties:
                      columns:
                        description: >-
                          The file's own names for its fields. A dot leads into an object, as in
                          `stats.tokens_out`.
                        properties:
                          images:
                            description: An image, or a list of them.
                            maxLength: 256
                            minLength: 1
                            type: string
                          inputTokens:
                            description: The length of the prompt.
                            maxLength: 256
                            minLength: 1
                            type: string
                          messages:
                            description: A list of messages.
                            maxLength: 256
                            minLength: 1
                            type: string
                          model:
                            description: The model that the request named.
                            maxLength: 256
                            minLength: 1
                            type: string
                          outputTokens:
                            description: The length of the reply.
                            maxLength: 256
                            minLength: 1
                            type: string
                          prompt:
                            description: The user's text.
                            maxLength: 256
                            minLength: 1
                            type: string
                          reply:
                            description: The text of the reply.
                            maxLength: 256
                            minLength: 1
                            type: string
                          session:
                            description: The conversation. Its requests then wait for each other's replies.
                            maxLength: 256
                            minLength: 1
                            type: string
                          system:
                            description: The system message.
                            maxLength: 256
                            minLength: 1
                            type: string
                          timestamp:
                            description: When the request was sent.
                            maxLength: 256
                            minLength: 1
                            type: string
                          tools:
                            description: The tools that the model may call.
                            maxLength: 256
                            minLength: 1
                            type: string
                        type: object
                      file:
                        description: Where a file is. Set exactly one field.
                        properties:
                          configMap:
                            description: A key of a ConfigMap in this namespace.
                            properties:
                              key:
                                description: The key within it.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          path:
                            description: A local file, relative to the manifest. Only for `inferslo run`.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          pvc:
                            description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                            properties:
                              name:
                                description: The claim's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              path:
                                description: The file's path from the root of the volume.
                                maxLength: 1024
                                minLength: 1
                                type: string
                                x-kubernetes-validations:
                                - message: must not contain ..
                                  rule: "!self.matches('(^|/)[.][.](/|$)')"
                            required:
                            - name
                            - path
                            type: object
                          url:
                            description: A file to download. Messages leave out its query, which may hold a signature.
                            maxLength: 4096
                            pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of configMap, pvc, url, path
                          rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                      maxInputTokens:
                        description: Leaves out rows with a longer prompt.
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      maxOutputTokens:
                        description: >-
                          Leaves out rows with a longer reply. Where a row has none, the model may write
                          this much, or by default 1024.
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      minInputTokens:
                        description: Leaves out rows with a shorter prompt.
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      minOutputTokens:
                        description: Leaves out rows with a shorter reply.
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      outputTokens:
                        description: The length of a reply, in place of the rows' own.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      shuffle:
                        default: true
                        description: Whether rows are sent in shuffled order, or in the file's.
                        type: boolean
                    required:
                    - file
                    type: object
                    x-kubernetes-validations:
                    - message: minInputTokens must not be over maxInputTokens
                      rule: "!has(self.minInputTokens) || !has(self.maxInputTokens) || self.minInputTokens <= self.maxInputTokens"
                    - message: minOutputTokens must not be over maxOutputTokens
                      rule: "!has(self.minOutputTokens) || !has(self.maxOutputTokens) || self.minOutputTokens <= self.maxOutputTokens"
                    - message: >-
                        outputTokens has a min and max of its own, so leave out minOutputTokens and
                        maxOutputTokens
                      rule: "!has(self.outputTokens) || !(has(self.minOutputTokens) || has(self.maxOutputTokens))"
                  images:
                    description: Images to add to each question. No two have the same pixels.
                    properties:
                      count:
                        default: 1
                        description: How many.
                        maximum: 64.0
                        minimum: 1.0
                        type: integer
                      height:
                        description: In pixels.
                        maximum: 4096.0
                        minimum: 1.0
                        type: integer
                      width:
                        description: In pixels.
                        maximum: 4096.0
                        minimum: 1.0
                        type: integer
                    required:
                    - height
                    - width
                    type: object
                  random:
                    description: Prompts with nothing in common.
                    properties:
                      inputTokens:
                        description: The length of a prompt.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      outputTokens:
                        description: The length of a reply. Required, except for embeddings.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                    required:
                    - inputTokens
                    type: object
                  seed:
                    description: "Pins prompts and schedule. A repeated run then hits the server's prefix cache. Default: fresh for each run."
                    maximum: 9007199254740991.0
                    minimum: 0.0
                    type: integer
                  sharedPrefix:
                    description: Prompts that start with one of a few prefixes, as under a system prompt.
                    properties:
                      groups:
                        description: How many different prefixes there are. They get equal shares, in shuffled order.
                        maximum: 100000.0
                        minimum: 1.0
                        type: integer
                      outputTokens:
                        description: The length of a reply. Required, except for embeddings.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      prefixTokens:
                        description: The length of a prefix, drawn once for each group.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      questionTokens:
                        description: The length of the fresh text after the prefix.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      thinkTime:
                        description: "The least time between a reply and the next question of its session. Default: none."
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                      turns:
                        description: "How many questions a session asks. Each carries the earlier ones and their replies. Default: 1."
                        maximum: 1000.0
                        minimum: 1.0
                        type: integer
                    required:
                    - groups
                    - prefixTokens
                    - questionTokens
                    type: object
                    x-kubernetes-validations:
                    - message: thinkTime applies only to turns over 1
                      rule: "!has(self.thinkTime) || (has(self.turns) && self.turns > 1)"
                  trace:
                    description: Recorded traffic. It is its own schedule, so `load` takes no stages.
                    properties:
                      blockTokens:
                        description: "The tokens that each of the `hash_ids` stands for. Default: 512, 16 for Bailian, and the file's own for Weka."
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      columns:
                        description: >-
                          The file's own names for its fields. A dot leads into an object, as in
                          `stats.tokens_out`.
                        properties:
                          images:
                            description: An image, or a list of them.
                            maxLength: 256
                            minLength: 1
                            type: string
                          inputTokens:
                            description: The length of the prompt.
                            maxLength: 256
                            minLength: 1
                            type: string
                          messages:
                            description: A list of messages.
                            maxLength: 256
                            minLength: 1
                            type: string
                          model:
                            description: The model that the request named.
                            maxLength: 256
                            minLength: 1
                            type: string
                          outputTokens:
                            description: The length of the reply.
                            maxLength: 256
                            minLength: 1
                            type: string
                          prompt:
                            description: The user's text.
                            maxLength: 256
                            minLength: 1
                            type: string
                          reply:
                            description: The text of the reply.
                            maxLength: 256
                            minLength: 1
                            type: string
                          session:
                            description: The conversation. Its requests then wait for each other's replies.
                            maxLength: 256
                            minLength: 1
                            type: string
                          system:
                            description: The system message.
                            maxLength: 256
                            minLength: 1
                            type: string
                          timestamp:
                            description: When the request was sent.
                            maxLength: 256
                            minLength: 1
                            type: string
                          tools:
                            description: The tools that the model may call.
                            maxLength: 256
                            minLength: 1
                            type: string
                        type: object
                      concurrency:
                        description: How many conversations run at a time, in place of their recorded starts.
                        maximum: 100000.0
                        minimum: 1.0
                        type: integer
                      conversations:
                        description: "How many conversations to replay, from the earliest. Default: all."
                        maximum: 1000000000.0
                        minimum: 1.0
                        type: integer
                      file:
                        description: Where a file is. Set exactly one field.
                        properties:
                          configMap:
                            description: A key of a ConfigMap in this namespace.
                            properties:
                              key:
                                description: The key within it.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          path:
                            description: A local file, relative to the manifest. Only for `inferslo run`.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          pvc:
                            description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                            properties:
                              name:
                                description: The claim's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              path:
                                description: The file's path from the root of the volume.
                                maxLength: 1024
                                minLength: 1
                                type: string
                                x-kubernetes-validations:
                                - message: must not contain ..
                                  rule: "!self.matches('(^|/)[.][.](/|$)')"
                            required:
                            - name
                            - path
                            type: object
                          url:
                            description: A file to download. Messages leave out its query, which may hold a signature.
                            maxLength: 4096
                            pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of configMap, pvc, url, path
                          rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                      maxPause:
                        description: "The longest pause between a reply and the next turn, before `speed` applies. Default: as recorded."
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                      speed:
                        description: "How many times faster than recorded to replay it. Default: 1."
                        maximum: 1000000.0
                        minimum: 0.001
                        type: number
                        x-kubernetes-validations:
                        - message: must be at least 0.001
                          rule: double(self) >= 0.001
                      timeUnit:
                        description: "The unit of times that are plain numbers. Default: `ms` for Mooncake and `s` for Bailian and BurstGPT."
                        enum:
                        - s
                        - ms
                        - us
                        - null
                        type: string
                      window:
                        description: "The part to replay. Default: all."
                        properties:
                          end:
                            description: Rows from this time on are not.
                            maxLength: 32
                            pattern: >-
                              ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                            type: string
                          start:
                            description: Rows from this time on are replayed.
                            maxLength: 32
                            pattern: >-
                              ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: start must be before end
                          rule: "!has(self.start) || !has(self.end) || duration(self.start) < duration(self.end)"
                    required:
                    - file
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of random, sharedPrefix, dataset, trace
                  rule: "[has(self.random), has(self.sharedPrefix), has(self.dataset), has(self.trace)].exists_one(present, present)"
            required:
            - target
            - workload
            type: object
            x-kubernetes-validations:
            - message: set exactly one of load.stages, load.search and workload.trace
              rule: "[has(self.load.stages), has(self.load.search), has(self.workload.trace)].exists_one(present, present)"
            - message: load.search needs an slo that is enforced
              rule: "!has(self.load.search) || (!has(self.models) || self.models.size() == 0 ? has(self.slo) : self.models.exists(m, m.enforce && (!has(m.share) || double(m.share) > 0.0) && (has(self.slo) || has(m.slo))))"
            - message: load.arrival does not apply to workload.trace
              rule: "!has(self.workload.trace) || self.load.arrival == 'Poisson'"
            - message: "with target.stream: false there is no ttft or tpot to limit; use slo.e2e"
              rule: "!has(self.target.stream) || self.target.stream || ((!has(self.slo) || !(has(self.slo.ttft) || has(self.slo.tpot))) && (!has(self.models) || self.models.all(m, !has(m.slo) || !(has(m.slo.ttft) || has(m.slo.tpot)))))"
            - message: "TGI and SGLang serve one base model; give the other models adapter: true"
              rule: "!has(self.models) || !(self.target.protocol in ['TGI', 'SGLang']) || self.models.filter(m, !has(m.adapter) || !m.adapter).size() <= 1"
            - message: JetStream's requests name no model, so they cannot be split across models
              rule: "!has(self.models) || !self.target.protocol.startsWith('JetStream') || self.models.size() <= 1"
            - message: >-
                triggers.onRollout needs a service or an inferencePool, since a url has no
                known pods
              rule: "!has(self.target.url) || !has(self.triggers) || !has(self.triggers.onRollout) || !self.triggers.onRollout"
            - message: two searches end at different rates, so baseline can limit only their goodput
              rule: "!has(self.baseline) || [self.baseline.maxRegressionPercent].all(most, !has(self.load.search) || !(has(most.ttftP95) || has(most.tpotP95) || has(most.e2eP95)))"
            - message: "with target.stream: false there is no ttft or tpot to hold against a baseline; use e2eP95"
              rule: "!has(self.baseline) || [self.baseline.maxRegressionPercent].all(most, !has(self.target.stream) || self.target.stream || !(has(most.ttftP95) || has(most.tpotP95)))"
            - message: spec.workload.random.outputTokens is required, except for embeddings
              rule: "!has(self.workload.random) || has(self.workload.random.outputTokens) || self.target.protocol == 'OpenAIEmbeddings'"
            - message: spec.workload.sharedPrefix.outputTokens is required, except for embeddings
              rule: "!has(self.workload.sharedPrefix) || has(self.workload.sharedPrefix.outputTokens) || self.target.protocol == 'OpenAIEmbeddings'"
            - message: "workload.batch applies only to target.protocol: OpenAIEmbeddings"
              rule: "!has(self.workload.batch) || self.target.protocol == 'OpenAIEmbeddings'"
            - message: an embedding has no slo.ttft or slo.tpot; use slo.e2e
              rule: >-
                self.target.protocol != 'OpenAIEmbeddings' || ((!has(self.slo) ||
                !(has(self.slo.ttft) || has(self.slo.tpot))) && (!has(self.models) || self.models.all(m,
                !has(m.slo) || !(has(m.slo.ttft) || has(m.slo.tpot)))))
            - message: an embedding has no ttftP95 or tpotP95 to hold against a baseline; use e2eP95
              rule: >-
                self.target.protocol != 'OpenAIEmbeddings' || !has(self.baseline) ||
                !(has(self.baseline.maxRegressionPercent.ttftP95) ||
                has(self.baseline.maxRegressionPercent.tpotP95))
            - message: an embedding has no reply for workload.sharedPrefix.turns to go on from
              rule: >-
                self.target.protocol != 'OpenAIEmbeddings' || !has(self.workload.sharedPrefix)
                || !has(self.workload.sharedPrefix.turns) || self.workload.sharedPrefix.turns == 1
            - message: workload.batch does not apply to workload.trace, whose rows are whole requests
              rule: "!has(self.workload.batch) || !has(self.workload.trace)"
            - message: "workload.images needs a target.protocol with images: OpenAIChat, OpenAIResponses or AnthropicMessages"
              rule: "!has(self.workload.images) || self.target.protocol in ['OpenAIChat', 'OpenAIResponses', 'AnthropicMessages']"
            - message: >-
                a reply that is not streamed has no first token to hang up at; set
                load.hangUp.after
              rule: "!has(self.load.hangUp) || has(self.load.hangUp.after) || (self.target.protocol != 'OpenAIEmbeddings' && (!has(self.target.stream) || self.target.stream))"
          status:
            default:
              observedGeneration: -1
            description: The state of the latest run, and its report so far.
            properties:
              about:
                description: What was run, and when. Its texts are for people, and their wording may change.
                properties:
                  date:
                    description: When the run started.
                    format: date-time
                    type: string
                  images:
                    description: The images of the target's pods.
                    items:
                      type: string
                    type: array
                  load:
                    description: The stages.
                    type: string
                  replicas:
                    description: How many pods were serving, if that is known.
                    minimum: 0.0
                    type: integer
                  simulated:
                    description: Whether any reply came from `inferslo sim`.
                    type: boolean
                  target:
                    description: Where the load went.
                    type: string
                  workload:
                    description: The prompts and replies.
                    type: string
                required:
                - load
                - target
                - workload
                type: object
              baseline:
                additionalProperties:
                  description: One figure beside the baseline's.
                  properties:
                    baseline:
                      description: The earlier figure, in milliseconds or requests a second.
                      type: number
                    interval:
                      description: The 99.8% interval of that percentage.
                      properties:
                        high:
                          description: The upper end. Absent if there were too few requests to give one.
                          type: number
                        low:
                          description: The lower end.
                          type: number
                      required:
                      - low
                      type: object
                    measured:
                      description: This run's, in the same unit.
                      type: number
                    regressionPercent:
                      description: How much worse it is. An improvement is negative.
                      type: number
                  required:
                  - baseline
                  - measured
                  - regressionPercent
                  type: object
                description: "`ttftP95`, `tpotP95`, `e2eP95` and `goodput`, each beside the baseline's."
                type: object
              basis:
                description: >-
                  Hashes of what a report's figures depend on. Only reports that agree in them
                  can be compared.
                properties:
                  content:
                    description: "Of a dataset or a trace: as `workload`, but with the rows in place of the file's address."
                    type: string
                  limits:
                    description: Of the limits that a good request meets, on which goodput also depends.
                    type: string
                  workload:
                    description: Of the requests and their schedule.
                    type: string
                required:
                - limits
                - workload
                type: object
              blocks:
                description: The requests of `summary` in ten parts, each with a tenth of every stage.
                items:
                  description: A tenth of a run. Two runs are compared tenth by tenth.
                  properties:
                    e2eMs:
                      description: That of the time to the end of a reply.
                      type: number
                    goodput:
                      description: Good requests a second.
                      type: number
                    tpotMs:
                      description: That of the time for each later token.
                      type: number
                    ttftMs:
                      description: The geometric mean of the time to the first token.
                      type: number
                  type: object
                type: array
              capacity:
                description: What a search found.
                properties:
                  limitedBy:
                    description: >-
                      What stood in the way of a higher one. Unless it is `Slo`, the server may take
                      more.
                    enum:
                    - Slo
                    - MaxRate
                    - Client
                    type: string
                  model:
                    description: >-
                      The model that missed its SLO at the next rate up. Absent if none had yet, but
                      the queue was growing.
                    type: string
                  rate:
                    description: >-
                      The highest rate that met the SLO and kept to it in a longer hold, in requests
                      a second. Absent if `minRate` did not.
                    type: number
                required:
                - limitedBy
                type: object
              completedAt:
                description: When it got its outcome.
                format: date-time
                type: string
              conditions:
                description: "`Complete`, `SloMet`, `MeasurementValid`, `Saved` and `Uploaded`; `Ready`, `Reconciling` and `Stalled` for GitOps tools."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              conversations:
                description: >-
                  Whole conversations, with their subagents, over all stages. Those in which a
                  caller hung up are left out.
                properties:
                  durationMs:
                    description: From the first send to the last reply, of the finished ones with no failure.
                    properties:
                      max:
                        description: The longest, in milliseconds.
                        type: number
                      mean:
                        description: The mean, in milliseconds.
                        type: number
                      p50:
                        description: The median, in milliseconds.
                        type: number
                      p90:
                        description: The 90th percentile, in milliseconds.
                        type: number
                      p95:
                        description: The 95th percentile, in milliseconds.
                        type: number
                      p99:
                        description: The 99th percentile, in milliseconds.
                        type: number
                    required:
                    - max
                    - mean
                    - p50
                    - p90
                    - p95
                    - p99
                    type: object
                  finished:
                    description: Those that came to their end.
                    minimum: 0.0
                    type: integer
                  good:
                    description: The finished ones in which every request was good.
                    minimum: 0.0
                    type: integer
                  unfinished:
                    description: Those that the end of a stage, or of the context, cut short.
                    minimum: 0.0
                    type: integer
                  waitedMs:
                    description: The sum of their requests' times, which leaves out the pauses.
                    properties:
                      max:
                        description: The longest, in milliseconds.
                        type: number
                      mean:
                        description: The mean, in milliseconds.
                        type: number
                      p50:
                        description: The median, in milliseconds.
                        type: number
                      p90:
                        description: The 90th percentile, in milliseconds.
                        type: number
                      p95:
                        description: The 95th percentile, in milliseconds.
                        type: number
                      p99:
                        description: The 99th percentile, in milliseconds.
                        type: number
                    required:
                    - max
                    - mean
                    - p50
                    - p90
                    - p95
                    - p99
                    type: object
                required:
                - finished
                - good
                - unfinished
                type: object
              curve:
                description: "Latency against throughput: a point for each of several stages, from the lightest load to the heaviest."
                items:
                  description: One stage's throughput and latency.
                  properties:
                    attainmentPercent:
                      description: Good requests as a percentage of those sent.
                      type: number
                    e2eP50Ms:
                      description: The median time to the end of a reply.
                      type: number
                    e2eP99Ms:
                      description: Its 99th percentile.
                      type: number
                    outputTokensPerSecond:
                      description: Their output tokens a second.
                      type: number
                    requestsPerSecond:
                      description: Successful requests a second.
                      type: number
                    stage:
                      description: Its place in `stages`, from 1.
                      minimum: 0.0
                      type: integer
                    tpotP50Ms:
                      description: The median time for each later token.
                      type: number
                    tpotP99Ms:
                      description: Its 99th percentile.
                      type: number
                    ttftP50Ms:
                      description: The median time to the first token.
                      type: number
                    ttftP99Ms:
                      description: Its 99th percentile.
                      type: number
                  required:
                  - stage
                  type: object
                type: array
              diagnosis:
                description: The causes of a miss, or of a search's going no higher, likeliest first.
                items:
                  description: One cause of a miss.
                  properties:
                    cause:
                      description: What stood in the way. `Unknown` if the evidence points to nothing.
                      enum:
                      - BatchLimit
                      - KvCacheFull
                      - ComputeBound
                      - SlowWhenIdle
                      - SlowPod
                      - UnevenRouting
                      - CacheMisses
                      - Errors
                      - OtherTraffic
                      - Unknown
                      type: string
                    evidence:
                      description: What was measured that points to it.
                      type: string
                    pod:
                      description: The pod that it is about, if it is about one.
                      type: string
                    stage:
                      description: The stage that showed it, from 1.
                      minimum: 0.0
                      type: integer
                    try:
                      description: What to try.
                      type: string
                  required:
                  - cause
                  - evidence
                  - stage
                  - try
                  type: object
                type: array
              failureExamples:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: Up to three different messages for each class of failure.
                type: object
              history:
                description: The runs that have ended, newest first.
                items:
                  description: The headline of a run that has ended.
                  properties:
                    attainmentPercent:
                      description: Good requests as a percentage of those sent.
                      type: number
                    cause:
                      description: What stood in the way. `Unknown` if the evidence points to nothing.
                      enum:
                      - BatchLimit
                      - KvCacheFull
                      - ComputeBound
                      - SlowWhenIdle
                      - SlowPod
                      - UnevenRouting
                      - CacheMisses
                      - Errors
                      - OtherTraffic
                      - Unknown
                      - null
                      type: string
                    completedAt:
                      description: When it ended.
                      format: date-time
                      type: string
                    fingerprint:
                      description: That of the target's pods.
                      type: string
                    goodput:
                      description: Good requests a second.
                      type: number
                    outcome:
                      description: A run's verdict.
                      enum:
                      - SloMet
                      - Measured
                      - SloMissed
                      - Inconclusive
                      - Aborted
                      - Regressed
                      type: string
                    reason:
                      description: That of its conditions.
                      type: string
                    run:
                      description: Its number.
                      minimum: 0.0
                      type: integer
                    tpotP99Ms:
                      description: The 99th percentile of the time for each later token.
                      type: number
                    trigger:
                      description: What started a run.
                      enum:
                      - Spec
                      - Rerun
                      - Resume
                      - Rollout
                      - Schedule
                      - null
                      type: string
                    ttftP99Ms:
                      description: The 99th percentile of the time to the first token.
                      type: number
                  required:
                  - completedAt
                  - outcome
                  - reason
                  - run
                  type: object
                type: array
              lastMiss:
                description: The details of the latest earlier run that missed its SLO.
                properties:
                  completedAt:
                    description: When it ended.
                    format: date-time
                    type: string
                  diagnosis:
                    description: Its causes, likeliest first.
                    items:
                      description: One cause of a miss.
                      properties:
                        cause:
                          description: What stood in the way. `Unknown` if the evidence points to nothing.
                          enum:
                          - BatchLimit
                          - KvCacheFull
                          - ComputeBound
                          - SlowWhenIdle
                          - SlowPod
                          - UnevenRouting
                          - CacheMisses
                          - Errors
                          - OtherTraffic
                          - Unknown
                          type: string
                        evidence:
                          description: What was measured that points to it.
                          type: string
                        pod:
                          description: The pod that it is about, if it is about one.
                          type: string
                        stage:
                          description: The stage that showed it, from 1.
                          minimum: 0.0
                          type: integer
                        try:
                          description: What to try.
                          type: string
                      required:
                      - cause
                      - evidence
                      - stage
                      - try
                      type: object
                    type: array
                  message:
                    description: That of its verdict.
                    type: string
                  pods:
                    description: "Each pod in one stage: that of `diagnosis`, or else the last that counted. Absent unless there are several pods."
                    properties:
                      count:
                        description: How many pods there were.
                        minimum: 0.0
                        type: integer
                      each:
                        description: Slowest first. Of more than 16, only the 12 slowest and the 4 fastest.
                        items:
                          description: >-
                            One pod's figures. Requests and latencies are by our records where the pod was
                            called directly, and else by its metrics.
                          properties:
                            attainmentPercent:
                              description: Good requests as a percentage of them. Only by our records.
                              type: number
                            cacheHitPercent:
                              description: The prompt tokens that came from its prefix cache.
                              type: number
                            failed:
                              description: Those that failed. Only by our records.
                              minimum: 0.0
                              type: integer
                            kvUsageMaxPercent:
                              description: The most use that was seen of its KV cache.
                              type: number
                            name:
                              description: Its name, or its address if it has none.
                              type: string
                            preemptions:
                              description: The requests that it put back in its queue for lack of KV cache.
                              minimum: 0.0
                              type: integer
                            requests:
                              description: The requests that it got.
                              minimum: 0.0
                              type: integer
                            runningMean:
                              description: The requests in its batch, on average.
                              type: number
                            tpotMeanMs:
                              description: Their mean time for each later token.
                              type: number
                            ttftMeanMs:
                              description: Their mean time to the first token.
                              type: number
                            waitingMean:
                              description: The requests in its queue, on average.
                              type: number
                          required:
                          - name
                          type: object
                        type: array
                      stage:
                        description: The stage, from 1.
                        minimum: 0.0
                        type: integer
                    required:
                    - count
                    - each
                    - stage
                    type: object
                  run:
                    description: Its number.
                    minimum: 0.0
                    type: integer
                  server:
                    description: >-
                      What the servers' own metrics showed during a stage, whoever sent the requests.
                      Absent unless every pod's were read.
                    properties:
                      cacheHitPercent:
                        description: The prompt tokens that came from the prefix cache.
                        type: number
                      kvUsageMaxPercent:
                        description: The most use that was seen of any pod's KV cache.
                        type: number
                      kvUsageMeanPercent:
                        description: The use of a pod's KV cache, on average.
                        type: number
                      pods:
                        description: How many were read.
                        minimum: 0.0
                        type: integer
                      preemptions:
                        description: The requests that were put back in a queue for lack of KV cache.
                        minimum: 0.0
                        type: integer
                      runningMean:
                        description: The requests in a pod's batch, on average.
                        type: number
                      waitingMax:
                        description: The most that were seen in any pod's queue.
                        minimum: 0.0
                        type: integer
                      waitingMean:
                        description: The requests in a pod's queue, on average.
                        type: number
                    required:
                    - kvUsageMaxPercent
                    - kvUsageMeanPercent
                    - pods
                    - runningMean
                    - waitingMax
                    - waitingMean
                    type: object
                required:
                - completedAt
                - run
                type: object
              message:
                description: Why the run has that outcome, or what it is doing.
                type: string
              models:
                description: Each model, over the stages of `summary`.
                items:
                  description: One model's results over all stages.
                  properties:
                    name:
                      description: The model's name.
                      type: string
                    summary:
                      description: The figures of a set of requests.
                      properties:
                        attainmentInterval:
                          description: The 95% interval of the attainment.
                          properties:
                            high:
                              description: The upper end, in percent.
                              type: number
                            low:
                              description: The lower end, in percent.
                              type: number
                          required:
                          - high
                          - low
                          type: object
                        attainmentPercent:
                          description: Good requests as a percentage of those sent, rounded down.
                          type: number
                        e2eMs:
                          description: Time to the end of the reply.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        failures:
                          additionalProperties:
                            minimum: 0.0
                            type: integer
                          description: Failed requests by class.
                          type: object
                        goodput:
                          description: Good requests, per second.
                          properties:
                            outputTokensPerSecond:
                              description: Output tokens alone.
                              type: number
                            requestsPerSecond:
                              description: Requests.
                              type: number
                            tokensPerSecond:
                              description: Input and output tokens together.
                              type: number
                          required:
                          - requestsPerSecond
                          type: object
                        intervals:
                          additionalProperties:
                            description: Where a figure's true value lies, in that figure's unit.
                            properties:
                              high:
                                description: The upper end. Absent if there were too few requests to give one.
                                type: number
                              low:
                                description: The lower end.
                                type: number
                            required:
                            - low
                            type: object
                          description: >-
                            The 95% intervals of `goodput`, in requests a second, and of percentiles such
                            as `ttftP95`, in milliseconds.
                          type: object
                        itlMs:
                          description: Each gap between token events.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        limits:
                          additionalProperties:
                            description: How requests fared against one limit.
                            properties:
                              attainmentPercent:
                                description: The first, as a percentage of both.
                                type: number
                              met:
                                description: The requests that met it.
                                minimum: 0.0
                                type: integer
                              missed:
                                description: The others, with those that failed.
                                minimum: 0.0
                                type: integer
                            required:
                            - attainmentPercent
                            - met
                            - missed
                            type: object
                          description: >-
                            Attainment of `ttft`, `tpot` and `e2e`, each on its own. A failed request
                            misses them all.
                          type: object
                        ntpotMs:
                          description: A request's whole time, divided by its output tokens.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        readLagMs:
                          description: >-
                            How late the client may have been in reading replies. The latencies above
                            include it.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        requests:
                          description: How many requests there were.
                          properties:
                            failed:
                              description: The others.
                              minimum: 0.0
                              type: integer
                            good:
                              description: Those that succeeded within every limit of their model.
                              minimum: 0.0
                              type: integer
                            hungUp:
                              description: >-
                                Those of the callers that `load.hangUp` chose. No other count, latency or total
                                has them.
                              minimum: 0.0
                              type: integer
                            sent:
                              description: Those that were due, with any that were skipped, and without those of `hungUp`.
                              minimum: 0.0
                              type: integer
                            short:
                              description: Those that succeeded with fewer tokens than the server was told to make.
                              minimum: 0.0
                              type: integer
                            succeeded:
                              description: Those that got a whole reply.
                              minimum: 0.0
                              type: integer
                            unproven:
                              description: >-
                                Those that are not good only because their stream did not prove that they met a
                                limit.
                              minimum: 0.0
                              type: integer
                          required:
                          - failed
                          - good
                          - sent
                          - succeeded
                          type: object
                        sendLagMs:
                          description: How late requests were sent.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        throughput:
                          description: Successful requests, per second.
                          properties:
                            outputTokensPerSecond:
                              description: Output tokens alone.
                              type: number
                            requestsPerSecond:
                              description: Requests.
                              type: number
                            tokensPerSecond:
                              description: Input and output tokens together.
                              type: number
                          required:
                          - requestsPerSecond
                          type: object
                        tokens:
                          description: The tokens of successful requests.
                          properties:
                            askedInput:
                              description: The input tokens that the workload asked for.
                              minimum: 0.0
                              type: integer
                            askedOutput:
                              description: The output tokens that the workload asked for.
                              minimum: 0.0
                              type: integer
                            cached:
                              description: The input tokens that the server said it had cached.
                              minimum: 0.0
                              type: integer
                            cachedPercent:
                              description: Those, as a percentage of the input.
                              type: number
                            countedBy:
                              additionalProperties:
                                minimum: 0.0
                                type: integer
                              description: >-
                                How many replies were counted by the server's `usage`, by the `tokenizer`, and
                                by their `events`.
                              type: object
                            input:
                              description: Absent unless the server or a tokenizer counted every prompt.
                              minimum: 0.0
                              type: integer
                            output:
                              description: Absent if an unstreamed reply was counted by neither.
                              minimum: 0.0
                              type: integer
                          required:
                          - countedBy
                          type: object
                        tpotMs:
                          description: A request's mean time for each token after the first.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        ttftMs:
                          description: Time to the first token.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        unseen:
                          additionalProperties:
                            minimum: 0.0
                            type: integer
                          description: >-
                            Replies whose stream hid their TTFT or TPOT, by cause. The latencies below
                            leave those figures out.
                          type: object
                      required:
                      - requests
                      type: object
                  required:
                  - name
                  - summary
                  type: object
                type: array
              objectives:
                description: What each model was held to.
                items:
                  description: One model's limits, with the run's own and the defaults filled in.
                  properties:
                    attainmentPercent:
                      description: >-
                        The share of requests that had to be good. Absent if the verdict did not depend
                        on it.
                      type: number
                    e2eMs:
                      description: The longest time to the end of a reply.
                      type: number
                    model:
                      description: Its name.
                      type: string
                    tpotMs:
                      description: The longest mean time for each later token.
                      type: number
                    ttftMs:
                      description: The longest time to the first token.
                      type: number
                  required:
                  - model
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  resource.
                type: integer
              observedRerun:
                description: The value of the annotation `inferslo.dev/rerun` that this run answers.
                type: string
              outcome:
                description: The verdict. Absent while the run lasts.
                enum:
                - SloMet
                - Measured
                - SloMissed
                - Inconclusive
                - Aborted
                - Regressed
                - null
                type: string
              pods:
                description: "Each pod in one stage: that of `diagnosis`, or else the last that counted. Absent unless there are several pods."
                properties:
                  count:
                    description: How many pods there were.
                    minimum: 0.0
                    type: integer
                  each:
                    description: Slowest first. Of more than 16, only the 12 slowest and the 4 fastest.
                    items:
                      description: >-
                        One pod's figures. Requests and latencies are by our records where the pod was
                        called directly, and else by its metrics.
                      properties:
                        attainmentPercent:
                          description: Good requests as a percentage of them. Only by our records.
                          type: number
                        cacheHitPercent:
                          description: The prompt tokens that came from its prefix cache.
                          type: number
                        failed:
                          description: Those that failed. Only by our records.
                          minimum: 0.0
                          type: integer
                        kvUsageMaxPercent:
                          description: The most use that was seen of its KV cache.
                          type: number
                        name:
                          description: Its name, or its address if it has none.
                          type: string
                        preemptions:
                          description: The requests that it put back in its queue for lack of KV cache.
                          minimum: 0.0
                          type: integer
                        requests:
                          description: The requests that it got.
                          minimum: 0.0
                          type: integer
                        runningMean:
                          description: The requests in its batch, on average.
                          type: number
                        tpotMeanMs:
                          description: Their mean time for each later token.
                          type: number
                        ttftMeanMs:
                          description: Their mean time to the first token.
                          type: number
                        waitingMean:
                          description: The requests in its queue, on average.
                          type: number
                      required:
                      - name
                      type: object
                    type: array
                  stage:
                    description: The stage, from 1.
                    minimum: 0.0
                    type: integer
                required:
                - count
                - each
                - stage
                type: object
              progress:
                description: >-
                  What a scheduled run is doing. While it is set, the conditions and the report
                  are still the last run's.
                type: string
              repeats:
                description: Each repeat that has finished, if there are several.
                items:
                  description: One pass through the stages, under `load.repeats`.
                  properties:
                    attainmentPercent:
                      description: Good requests as a percentage of those sent.
                      type: number
                    e2eMs:
                      description: Time to the end of a reply.
                      properties:
                        max:
                          description: The longest, in milliseconds.
                          type: number
                        mean:
                          description: The mean, in milliseconds.
                          type: number
                        p50:
                          description: The median, in milliseconds.
                          type: number
                        p90:
                          description: The 90th percentile, in milliseconds.
                          type: number
                        p95:
                          description: The 95th percentile, in milliseconds.
                          type: number
                        p99:
                          description: The 99th percentile, in milliseconds.
                          type: number
                      required:
                      - max
                      - mean
                      - p50
                      - p90
                      - p95
                      - p99
                      type: object
                    goodput:
                      description: Good requests a second.
                      type: number
                    tpotMs:
                      description: Time for each later token.
                      properties:
                        max:
                          description: The longest, in milliseconds.
                          type: number
                        mean:
                          description: The mean, in milliseconds.
                          type: number
                        p50:
                          description: The median, in milliseconds.
                          type: number
                        p90:
                          description: The 90th percentile, in milliseconds.
                          type: number
                        p95:
                          description: The 95th percentile, in milliseconds.
                          type: number
                        p99:
                          description: The 99th percentile, in milliseconds.
                          type: number
                      required:
                      - max
                      - mean
                      - p50
                      - p90
                      - p95
                      - p99
                      type: object
                    ttftMs:
                      description: Time to the first token.
                      properties:
                        max:
                          description: The longest, in milliseconds.
                          type: number
                        mean:
                          description: The mean, in milliseconds.
                          type: number
                        p50:
                          description: The median, in milliseconds.
                          type: number
                        p90:
                          description: The 90th percentile, in milliseconds.
                          type: number
                        p95:
                          description: The 95th percentile, in milliseconds.
                          type: number
                        p99:
                          description: The 99th percentile, in milliseconds.
                          type: number
                      required:
                      - max
                      - mean
                      - p50
                      - p90
                      - p95
                      - p99
                      type: object
                  type: object
                type: array
              requestedAt:
                description: When this run was asked for.
                format: date-time
                type: string
              rows:
                description: What became of the rows of a dataset or a trace.
                properties:
                  digest:
                    description: A hash of what the rows say, however the file was saved.
                    type: string
                  doubts:
                    description: What else in the file could be read in two ways.
                    items:
                      type: string
                    type: array
                  leftOut:
                    additionalProperties:
                      minimum: 0.0
                      type: integer
                    description: The others, by reason.
                    type: object
                  read:
                    description: "The rows in the file: those used and those left out."
                    minimum: 0.0
                    type: integer
                  timeUnitAssumed:
                    description: >-
                      Whether a trace's times were taken as milliseconds with nothing in the file to
                      confirm it.
                    type: boolean
                  unsendable:
                    description: The first few rows that cannot be sent, each with its place and its cause.
                    items:
                      type: string
                    type: array
                  unusedFields:
                    description: Fields of the rows that are not sent, though they may shape a request.
                    items:
                      type: string
                    type: array
                  used:
                    description: The rows that requests are made from.
                    minimum: 0.0
                    type: integer
                  withImages:
                    description: The rows that are used and bring images.
                    minimum: 0.0
                    type: integer
                required:
                - read
                - used
                type: object
              run:
                description: How many runs have been asked for, this one included.
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              samples:
                description: The samples that the run gave for latency models.
                properties:
                  dropped:
                    description: Those that did not.
                    minimum: 0.0
                    type: integer
                  reason:
                    description: The commonest reason for dropping one.
                    type: string
                  taken:
                    description: Those that did.
                    minimum: 0.0
                    type: integer
                required:
                - dropped
                - taken
                type: object
              schemaVersion:
                description: The version of this format.
                minimum: 0.0
                type: integer
              seed:
                description: >-
                  The seed of the prompts and the schedule. As `workload.seed`, it repeats them.
                  Under a baseline, the text is fresh even so.
                minimum: 0.0
                type: integer
              specHash:
                description: A hash of what this run measures.
                type: string
              spread:
                description: "The latencies of `summary`, each as 51 values: the least, every second percentile, and the longest."
                properties:
                  tpotMs:
                    description: Time for each later token. Empty if every reply had one.
                    items:
                      type: number
                    type: array
                  ttftMs:
                    description: Time to the first token.
                    items:
                      type: number
                    type: array
                required:
                - tpotMs
                - ttftMs
                type: object
              stages:
                description: Each stage, in order.
                items:
                  description: One stage's results.
                  properties:
                    achievedRate:
                      description: The requests that were sent, per second.
                      type: number
                    concurrency:
                      description: The concurrency that was asked for.
                      minimum: 0.0
                      type: integer
                    hold:
                      description: "Of a search's step: whether it is a longer hold, to confirm a rate."
                      type: boolean
                    models:
                      description: Each model's part.
                      items:
                        description: One model's results in one stage.
                        properties:
                          attainmentPercent:
                            description: Good requests as a percentage of those sent.
                            type: number
                          name:
                            description: The model's name.
                            type: string
                          sent:
                            description: Its requests.
                            minimum: 0.0
                            type: integer
                        required:
                        - name
                        - sent
                        type: object
                      type: array
                    outcomeValues:
                      additionalProperties:
                        type: number
                      description: "For the batching advisor: how a rate that was held for a duration stood at its end."
                      type: object
                    rampTo:
                      description: "Of a ramp: the rate that it ended at."
                      type: number
                    rate:
                      description: The rate that was asked for.
                      type: number
                    repeat:
                      description: "Under `load.repeats`: the repeat that it is part of, from 1."
                      minimum: 0.0
                      type: integer
                    server:
                      description: >-
                        What the servers' own metrics showed during a stage, whoever sent the requests.
                        Absent unless every pod's were read.
                      properties:
                        cacheHitPercent:
                          description: The prompt tokens that came from the prefix cache.
                          type: number
                        kvUsageMaxPercent:
                          description: The most use that was seen of any pod's KV cache.
                          type: number
                        kvUsageMeanPercent:
                          description: The use of a pod's KV cache, on average.
                          type: number
                        pods:
                          description: How many were read.
                          minimum: 0.0
                          type: integer
                        preemptions:
                          description: The requests that were put back in a queue for lack of KV cache.
                          minimum: 0.0
                          type: integer
                        runningMean:
                          description: The requests in a pod's batch, on average.
                          type: number
                        waitingMax:
                          description: The most that were seen in any pod's queue.
                          minimum: 0.0
                          type: integer
                        waitingMean:
                          description: The requests in a pod's queue, on average.
                          type: number
                      required:
                      - kvUsageMaxPercent
                      - kvUsageMeanPercent
                      - pods
                      - runningMean
                      - waitingMax
                      - waitingMean
                      type: object
                    sloMet:
                      description: "Of a search's step: whether it met the SLO, with no queue growing. Absent if the client could not keep up."
                      type: boolean
                    startSeconds:
                      description: Where it starts in `timeline`.
                      type: number
                    summary:
                      description: The figures of a set of requests.
                      properties:
                        attainmentInterval:
                          description: The 95% interval of the attainment.
                          properties:
                            high:
                              description: The upper end, in percent.
                              type: number
                            low:
                              description: The lower end, in percent.
                              type: number
                          required:
                          - high
                          - low
                          type: object
                        attainmentPercent:
                          description: Good requests as a percentage of those sent, rounded down.
                          type: number
                        e2eMs:
                          description: Time to the end of the reply.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        failures:
                          additionalProperties:
                            minimum: 0.0
                            type: integer
                          description: Failed requests by class.
                          type: object
                        goodput:
                          description: Good requests, per second.
                          properties:
                            outputTokensPerSecond:
                              description: Output tokens alone.
                              type: number
                            requestsPerSecond:
                              description: Requests.
                              type: number
                            tokensPerSecond:
                              description: Input and output tokens together.
                              type: number
                          required:
                          - requestsPerSecond
                          type: object
                        intervals:
                          additionalProperties:
                            description: Where a figure's true value lies, in that figure's unit.
                            properties:
                              high:
                                description: The upper end. Absent if there were too few requests to give one.
                                type: number
                              low:
                                description: The lower end.
                                type: number
                            required:
                            - low
                            type: object
                          description: >-
                            The 95% intervals of `goodput`, in requests a second, and of percentiles such
                            as `ttftP95`, in milliseconds.
                          type: object
                        itlMs:
                          description: Each gap between token events.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        limits:
                          additionalProperties:
                            description: How requests fared against one limit.
                            properties:
                              attainmentPercent:
                                description: The first, as a percentage of both.
                                type: number
                              met:
                                description: The requests that met it.
                                minimum: 0.0
                                type: integer
                              missed:
                                description: The others, with those that failed.
                                minimum: 0.0
                                type: integer
                            required:
                            - attainmentPercent
                            - met
                            - missed
                            type: object
                          description: >-
                            Attainment of `ttft`, `tpot` and `e2e`, each on its own. A failed request
                            misses them all.
                          type: object
                        ntpotMs:
                          description: A request's whole time, divided by its output tokens.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        readLagMs:
                          description: >-
                            How late the client may have been in reading replies. The latencies above
                            include it.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        requests:
                          description: How many requests there were.
                          properties:
                            failed:
                              description: The others.
                              minimum: 0.0
                              type: integer
                            good:
                              description: Those that succeeded within every limit of their model.
                              minimum: 0.0
                              type: integer
                            hungUp:
                              description: >-
                                Those of the callers that `load.hangUp` chose. No other count, latency or total
                                has them.
                              minimum: 0.0
                              type: integer
                            sent:
                              description: Those that were due, with any that were skipped, and without those of `hungUp`.
                              minimum: 0.0
                              type: integer
                            short:
                              description: Those that succeeded with fewer tokens than the server was told to make.
                              minimum: 0.0
                              type: integer
                            succeeded:
                              description: Those that got a whole reply.
                              minimum: 0.0
                              type: integer
                            unproven:
                              description: >-
                                Those that are not good only because their stream did not prove that they met a
                                limit.
                              minimum: 0.0
                              type: integer
                          required:
                          - failed
                          - good
                          - sent
                          - succeeded
                          type: object
                        sendLagMs:
                          description: How late requests were sent.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        throughput:
                          description: Successful requests, per second.
                          properties:
                            outputTokensPerSecond:
                              description: Output tokens alone.
                              type: number
                            requestsPerSecond:
                              description: Requests.
                              type: number
                            tokensPerSecond:
                              description: Input and output tokens together.
                              type: number
                          required:
                          - requestsPerSecond
                          type: object
                        tokens:
                          description: The tokens of successful requests.
                          properties:
                            askedInput:
                              description: The input tokens that the workload asked for.
                              minimum: 0.0
                              type: integer
                            askedOutput:
                              description: The output tokens that the workload asked for.
                              minimum: 0.0
                              type: integer
                            cached:
                              description: The input tokens that the server said it had cached.
                              minimum: 0.0
                              type: integer
                            cachedPercent:
                              description: Those, as a percentage of the input.
                              type: number
                            countedBy:
                              additionalProperties:
                                minimum: 0.0
                                type: integer
                              description: >-
                                How many replies were counted by the server's `usage`, by the `tokenizer`, and
                                by their `events`.
                              type: object
                            input:
                              description: Absent unless the server or a tokenizer counted every prompt.
                              minimum: 0.0
                              type: integer
                            output:
                              description: Absent if an unstreamed reply was counted by neither.
                              minimum: 0.0
                              type: integer
                          required:
                          - countedBy
                          type: object
                        tpotMs:
                          description: A request's mean time for each token after the first.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        ttftMs:
                          description: Time to the first token.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        unseen:
                          additionalProperties:
                            minimum: 0.0
                            type: integer
                          description: >-
                            Replies whose stream hid their TTFT or TPOT, by cause. The latencies below
                            leave those figures out.
                          type: object
                      required:
                      - requests
                      type: object
                    telemetry:
                      additionalProperties:
                        type: number
                      description: "For the batching advisor: the servers' scheduling."
                      type: object
                    windowSeconds:
                      description: The time that its rates are taken over.
                      type: number
                  required:
                  - models
                  - summary
                  type: object
                type: array
              startedAt:
                description: When its load pods were created.
                format: date-time
                type: string
              summary:
                description: All stages and models together; of a search, its highest step that passed.
                properties:
                  attainmentInterval:
                    description: The 95% interval of the attainment.
                    properties:
                      high:
                        description: The upper end, in percent.
                        type: number
                      low:
                        description: The lower end, in percent.
                        type: number
                    required:
                    - high
                    - low
                    type: object
                  attainmentPercent:
                    description: Good requests as a percentage of those sent, rounded down.
                    type: number
                  e2eMs:
                    description: Time to the end of the reply.
                    properties:
                      max:
                        description: The longest, in milliseconds.
                        type: number
                      mean:
                        description: The mean, in milliseconds.
                        type: number
                      p50:
                        description: The median, in milliseconds.
                        type: number
                      p90:
                        description: The 90th percentile, in milliseconds.
                        type: number
                      p95:
                        description: The 95th percentile, in milliseconds.
                        type: number
                      p99:
                        description: The 99th percentile, in milliseconds.
                        type: number
                    required:
                    - max
                    - mean
                    - p50
                    - p90
                    - p95
                    - p99
                    type: object
                  failures:
                    additionalProperties:
                      minimum: 0.0
                      type: integer
                    description: Failed requests by class.
                    type: object
                  goodput:
                    description: Good requests, per second.
                    properties:
                      outputTokensPerSecond:
                        description: Output tokens alone.
                        type: number
                      requestsPerSecond:
                        description: Requests.
                        type: number
                      tokensPerSecond:
                        description: Input and output tokens together.
                        type: number
                    required:
                    - requestsPerSecond
                    type: object
                  intervals:
                    additionalProperties:
                      description: Where a figure's true value lies, in that figure's unit.
                      properties:
                        high:
                          description: The upper end. Absent if there were too few requests to give one.
                          type: number
                        low:
                          description: The lower end.
                          type: number
                      required:
                      - low
                      type: object
                    description: >-
                      The 95% intervals of `goodput`, in requests a second, and of percentiles such
                      as `ttftP95`, in milliseconds.
                    type: object
                  itlMs:
                    description: Each gap between token events.
                    properties:
                      max:
                        description: The longest, in milliseconds.
                        type: number
                      mean:
                        description: The mean, in milliseconds.
                        type: number
                      p50:
                        description: The median, in milliseconds.
                        type: number
                      p90:
                        description: The 90th percentile, in milliseconds.
                        type: number
                      p95:
                        description: The 95th percentile, in milliseconds.
                        type: number
                      p99:
                        description: The 99th percentile, in milliseconds.
                        type: number
                    required:
                    - max
                    - mean
                    - p50
                    - p90
                    - p95
                    - p99
                    type: object
                  limits:
                    additionalProperties:
                      description: How requests fared against one limit.
                      properties:
                        attainmentPercent:
                          description: The first, as a percentage of both.
                          type: number
                        met:
                          description: The requests that met it.
                          minimum: 0.0
                          type: integer
                        missed:
                          description: The others, with those that failed.
                          minimum: 0.0
                          type: integer
                      required:
                      - attainmentPercent
                      - met
                      - missed
                      type: object
                    description: >-
                      Attainment of `ttft`, `tpot` and `e2e`, each on its own. A failed request
                      misses them all.
                    type: object
                  ntpotMs:
                    description: A request's whole time, divided by its output tokens.
                    properties:
                      max:
                        description: The longest, in milliseconds.
                        type: number
                      mean:
                        description: The mean, in milliseconds.
                        type: number
                      p50:
                        description: The median, in milliseconds.
                        type: number
                      p90:
                        description: The 90th percentile, in milliseconds.
                        type: number
                      p95:
                        description: The 95th percentile, in milliseconds.
                        type: number
                      p99:
                        description: The 99th percentile, in milliseconds.
                        type: number
                    required:
                    - max
                    - mean
                    - p50
                    - p90
                    - p95
                    - p99
                    type: object
                  readLagMs:
                    description: >-
                      How late the client may have been in reading replies. The latencies above
                      include it.
                    properties:
                      max:
                        description: The longest, in milliseconds.
                        type: number
                      mean:
                        description: The mean, in milliseconds.
                        type: number
                      p50:
                        description: The median, in milliseconds.
                        type: number
                      p90:
                        description: The 90th percentile, in milliseconds.
                        type: number
                      p95:
                        description: The 95th percentile, in milliseconds.
                        type: number
                      p99:
                        description: The 99th percentile, in milliseconds.
                        type: number
                    required:
                    - max
                    - mean
                    - p50
                    - p90
                    - p95
                    - p99
                    type: object
                  requests:
                    description: How many requests there were.
                    properties:
                      failed:
                        description: The others.
                        minimum: 0.0
                        type: integer
                      good:
                        description: Those that succeeded within every limit of their model.
                        minimum: 0.0
                        type: integer
                      hungUp:
                        description: >-
                          Those of the callers that `load.hangUp` chose. No other count, latency or total
                          has them.
                        minimum: 0.0
                        type: integer
                      sent:
                        description: Those that were due, with any that were skipped, and without those of `hungUp`.
                        minimum: 0.0
                        type: integer
                      short:
                        description: Those that succeeded with fewer tokens than the server was told to make.
                        minimum: 0.0
                        type: integer
                      succeeded:
                        description: Those that got a whole reply.
                        minimum: 0.0
                        type: integer
                      unproven:
                        description: >-
                          Those that are not good only because their stream did not prove that they met a
                          limit.
                        minimum: 0.0
                        type: integer
                    required:
                    - failed
                    - good
                    - sent
                    - succeeded
                    type: object
                  sendLagMs:
                    description: How late requests were sent.
                    properties:
                      max:
                        description: The longest, in milliseconds.
                        type: number
                      mean:
                        description: The mean, in milliseconds.
                        type: number
                      p50:
                        description: The median, in milliseconds.
                        type: number
                      p90:
                        description: The 90th percentile, in milliseconds.
                        type: number
                      p95:
                        description: The 95th percentile, in milliseconds.
                        type: number
                      p99:
                        description: The 99th percentile, in milliseconds.
                        type: number
                    required:
                    - max
                    - mean
                    - p50
                    - p90
                    - p95
                    - p99
                    type: object
                  throughput:
                    description: Successful requests, per second.
                    properties:
                      outputTokensPerSecond:
                        description: Output tokens alone.
                        type: number
                      requestsPerSecond:
                        description: Requests.
                        type: number
                      tokensPerSecond:
                        description: Input and output tokens together.
                        type: number
                    required:
                    - requestsPerSecond
                    type: object
                  tokens:
                    description: The tokens of successful requests.
                    properties:
                      askedInput:
                        description: The input tokens that the workload asked for.
                        minimum: 0.0
                        type: integer
                      askedOutput:
                        description: The output tokens that the workload asked for.
                        minimum: 0.0
                        type: integer
                      cached:
                        description: The input tokens that the server said it had cached.
                        minimum: 0.0
                        type: integer
                      cachedPercent:
                        description: Those, as a percentage of the input.
                        type: number
                      countedBy:
                        additionalProperties:
                          minimum: 0.0
                          type: integer
                        description: >-
                          How many replies were counted by the server's `usage`, by the `tokenizer`, and
                          by their `events`.
                        type: object
                      input:
                        description: Absent unless the server or a tokenizer counted every prompt.
                        minimum: 0.0
                        type: integer
                      output:
                        description: Absent if an unstreamed reply was counted by neither.
                        minimum: 0.0
                        type: integer
                    required:
                    - countedBy
                    type: object
                  tpotMs:
                    description: A request's mean time for each token after the first.
                    properties:
                      max:
                        description: The longest, in milliseconds.
                        type: number
                      mean:
                        description: The mean, in milliseconds.
                        type: number
                      p50:
                        description: The median, in milliseconds.
                        type: number
                      p90:
                        description: The 90th percentile, in milliseconds.
                        type: number
                      p95:
                        description: The 95th percentile, in milliseconds.
                        type: number
                      p99:
                        description: The 99th percentile, in milliseconds.
                        type: number
                    required:
                    - max
                    - mean
                    - p50
                    - p90
                    - p95
                    - p99
                    type: object
                  ttftMs:
                    description: Time to the first token.
                    properties:
                      max:
                        description: The longest, in milliseconds.
                        type: number
                      mean:
                        description: The mean, in milliseconds.
                        type: number
                      p50:
                        description: The median, in milliseconds.
                        type: number
                      p90:
                        description: The 90th percentile, in milliseconds.
                        type: number
                      p95:
                        description: The 95th percentile, in milliseconds.
                        type: number
                      p99:
                        description: The 99th percentile, in milliseconds.
                        type: number
                    required:
                    - max
                    - mean
                    - p50
                    - p90
                    - p95
                    - p99
                    type: object
                  unseen:
                    additionalProperties:
                      minimum: 0.0
                      type: integer
                    description: >-
                      Replies whose stream hid their TTFT or TPOT, by cause. The latencies below
                      leave those figures out.
                    type: object
                required:
                - requests
                type: object
              target:
                description: What a run found at its target when it started.
                properties:
                  environment:
                    description: A hash of the pods' variables and init containers.
                    type: string
                  fingerprint:
                    description: A hash of the pods' images, commands, arguments and accelerators.
                    type: string
                  images:
                    description: The images that the pods ran.
                    items:
                      type: string
                    type: array
                  replicas:
                    description: How many pods were serving.
                    minimum: 0.0
                    type: integer
                  roles:
                    description: The values of the pods' label `llm-d.ai/role`, such as `prefill` and `decode`.
                    items:
                      type: string
                    type: array
                  templates:
                    description: >-
                      A hash for each template that the pods were made from. `triggers.onRollout`
                      looks out for another.
                    items:
                      type: string
                    type: array
                  url:
                    description: Where the load went. Absent when it went to each pod directly.
                    type: string
                type: object
              timeline:
                description: >-
                  The run over time, in at most 120 points. The pauses between stages are left
                  out.
                items:
                  description: The means from one time to the next point's.
                  properties:
                    goodPercent:
                      description: The share of the requests sent then that were good.
                      type: number
                    kvUsagePercent:
                      description: The use of a pod's KV cache.
                      type: number
                    seconds:
                      description: The time, from the start of the first stage.
                      type: number
                    ttftMeanMs:
                      description: Their time to the first token.
                      type: number
                    waiting:
                      description: The requests in a pod's queue.
                      type: number
                  required:
                  - seconds
                  type: object
                type: array
              trigger:
                description: What started a run.
                enum:
                - Spec
                - Rerun
                - Resume
                - Rollout
                - Schedule
                - null
                type: string
              turns:
                description: "Where requests are turns of conversations: each turn's figures, over all stages."
                items:
                  description: >-
                    The requests of one turn, or of a range of later turns. A subagent counts its
                    own turns.
                  properties:
                    attainmentPercent:
                      description: Good requests as a percentage of those sent.
                      type: number
                    cachedPercent:
                      description: The part of them that the server said it had cached.
                      type: number
                    e2eMs:
                      description: Time to the end of a reply.
                      properties:
                        max:
                          description: The longest, in milliseconds.
                          type: number
                        mean:
                          description: The mean, in milliseconds.
                          type: number
                        p50:
                          description: The median, in milliseconds.
                          type: number
                        p90:
                          description: The 90th percentile, in milliseconds.
                          type: number
                        p95:
                          description: The 95th percentile, in milliseconds.
                          type: number
                        p99:
                          description: The 99th percentile, in milliseconds.
                          type: number
                      required:
                      - max
                      - mean
                      - p50
                      - p90
                      - p95
                      - p99
                      type: object
                    inputTokensMean:
                      description: The mean length of the prompts that were answered.
                      minimum: 0.0
                      type: integer
                    lastTurn:
                      description: The last turn of a range.
                      minimum: 0.0
                      type: integer
                    sent:
                      description: Its requests.
                      minimum: 0.0
                      type: integer
                    ttftMs:
                      description: Time to the first token.
                      properties:
                        max:
                          description: The longest, in milliseconds.
                          type: number
                        mean:
                          description: The mean, in milliseconds.
                          type: number
                        p50:
                          description: The median, in milliseconds.
                          type: number
                        p90:
                          description: The 90th percentile, in milliseconds.
                          type: number
                        p95:
                          description: The 95th percentile, in milliseconds.
                          type: number
                        p99:
                          description: The 99th percentile, in milliseconds.
                          type: number
                      required:
                      - max
                      - mean
                      - p50
                      - p90
                      - p95
                      - p99
                      type: object
                    turn:
                      description: The turn, from 1.
                      minimum: 0.0
                      type: integer
                  required:
                  - sent
                  - turn
                  type: object
                type: array
              uploadedTo:
                description: The folder of `output.bucket` that has this run's files.
                type: string
              warnings:
                description: What a reader should know, though it does not change the outcome.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: BenchmarkRun
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: latencymodels.inferslo.dev
spec:
  group: inferslo.dev
  names:
    categories:
    - inferslo
    kind: LatencyModel
    plural: latencymodels
    shortNames:
    - lm
    singular: latencymodel
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stale")].status
      name: Stale
      type: string
    - jsonPath: .status.samples
      name: Samples
      type: integer
    - jsonPath: .status.scores.ttft.mapePercent
      name: TTFT-MAPE
      type: number
    - jsonPath: .status.scores.tpot.mapePercent
      name: TPOT-MAPE
      type: number
    - jsonPath: .status.configMap
      name: ConfigMap
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Learns a model server's TTFT and TPOT, and publishes them as a ConfigMap.
        properties:
          spec:
            description: What to learn from, and where to publish. Any change trains the model again.
            properties:
              algorithm:
                default: Auto
                description: How to fit a latency. `Auto` takes whichever does best on held-out time.
                enum:
                - Auto
                - BoostedTrees
                - BayesianRidge
                - Ridge
                type: string
              gate:
                default:
                  minSamples: 200
                description: What a model needs to be published.
                properties:
                  maxErrorPercent:
                    description: "The highest held-out MAPE, of TTFT and of TPOT. Default: no limit."
                    minimum: 0.0
                    type: number
                  minSamples:
                    default: 200
                    description: The fewest samples to train on.
                    maximum: 100000.0
                    minimum: 10.0
                    type: integer
                  minSamplesPerPrefixBucket:
                    description: The fewest in each quarter of the prefix score.
                    maximum: 100000.0
                    minimum: 0.0
                    type: integer
                type: object
              limits:
                description: >-
                  The server's settings, in place of what it says. One that neither gives is
                  inferred, or taken as vLLM's default.
                properties:
                  asyncScheduling:
                    description: Whether a step is planned while the one before it runs.
                    type: boolean
                  kvCacheTokens:
                    description: The size of one pod's KV cache.
                    maximum: 4294967295.0
                    minimum: 16.0
                    type: integer
                  maxNumBatchedTokens:
                    description: The most tokens computed in a step.
                    maximum: 4294967295.0
                    minimum: 1.0
                    type: integer
                  maxNumSeqs:
                    description: The most requests in a batch.
                    maximum: 4294967295.0
                    minimum: 1.0
                    type: integer
                type: object
              objective:
                default: Quantile
                description: The estimate that the gateway gets.
                enum:
                - Quantile
                - Median
                type: string
              pod:
                description: >-
                  Settings for the pods that inferslo makes, each as in a pod's own spec. A
                  change starts no run.
                properties:
                  affinity:
                    description: As in a pod's spec.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  annotations:
                    additionalProperties:
                      type: string
                    description: More annotations.
                    type: object
                  ca:
                    description: >-
                      Certificates in PEM, which the pods trust beside the image's. In place of the
                      chart's `jobs.ca`.
                    maxLength: 65536
                    pattern: ^$|-----BEGIN CERTIFICATE-----
                    type: string
                    x-kubernetes-validations:
                    - message: must hold no private key
                      rule: "!self.contains('PRIVATE KEY')"
                  env:
                    description: >-
                      The proxy for downloads and uploads. Each variable replaces that of its name in
                      the chart's `jobs.env`.
                    items:
                      description: An environment variable. Set exactly one of `value` and `valueFrom`.
                      properties:
                        name:
                          description: Only these can be set here. The chart's `jobs.env` takes any.
                          enum:
                          - HTTP_PROXY
                          - HTTPS_PROXY
                          - NO_PROXY
                          type: string
                        value:
                          description: Whoever can read the resource can read this.
                          maxLength: 8192
                          type: string
                        valueFrom:
                          description: For a value that holds a password.
                          properties:
                            secretKeyRef:
                              description: One key of a ConfigMap or a Secret.
                              properties:
                                key:
                                  description: The key within it.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of value, valueFrom
                        rule: "[has(self.value), has(self.valueFrom)].exists_one(present, present)"
                    maxItems: 3
                    type: array
                    x-kubernetes-validations:
                    - message: a name is repeated
                      rule: self.all(a, self.exists_one(b, b.name == a.name))
                  imagePullSecrets:
                    description: In place of the chart's `jobs.imagePullSecrets`.
                    items:
                      description: >-
                        An object of one of Kubernetes's own types. A field that the type lacks is
                        refused.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: inferslo's own labels come before these.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: In place of the chart's `jobs.nodeSelector`.
                    type: object
                  resources:
                    description: In place of the chart's `jobs.resources`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: >-
                      An account to run as, such as one with a cloud identity. It is given the Role
                      that the pods need.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tolerations:
                    description: In place of the chart's `jobs.tolerations`.
                    items:
                      description: >-
                        An object of one of Kubernetes's own types. A field that the type lacks is
                        refused.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              predictor:
                description: >-
                  A Deployment that answers the endpoint picker, behind the Service that
                  `status.predictorURL` names.
                properties:
                  replicas:
                    default: 1
                    description: How many pods serve the model.
                    maximum: 64.0
                    minimum: 1.0
                    type: integer
                  whenStale:
                    default: Serve
                    description: "`Refuse` answers 503 while the model is stale, and the gateway then routes without predictions."
                    enum:
                    - Serve
                    - Refuse
                    type: string
                type: object
              publish:
                default:
                  llmdJoblib: false
                description: Where the model goes.
                properties:
                  configMap:
                    description: "The ConfigMap to create and keep up to date. Default: `<name>-latency`."
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  llmdJoblib:
                    default: false
                    description: Adds `ttft.joblib` and `tpot.joblib`, which llm-d's own prediction server loads.
                    type: boolean
                  pin:
                    description: >-
                      A version from `status.history` to publish in place of the newest. Nothing is
                      trained while it is set.
                    maximum: 4294967295.0
                    minimum: 1.0
                    type: integer
                type: object
              quantile:
                default: 0.9
                description: The quantile to estimate beside the median.
                maximum: 0.999
                minimum: 0.5
                type: number
                x-kubernetes-validations:
                - message: must be at least 0.5
                  rule: double(self) >= 0.5
              revision:
                description: Free text. Changing it discards the samples, other than those of files.
                maxLength: 256
                type: string
              sources:
                description: Where samples come from, in any mix.
                properties:
                  calibration:
                    description: Runs of the model's own, on servers that are otherwise idle.
                    properties:
                      budget:
                        default: 10m
                        description: How long the runs may take together.
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                        x-kubernetes-validations:
                        - message: must be at least 5s
                          rule: duration(self) >= duration('5s')
                      maxInputTokens:
                        default: 4096
                        description: The longest prompt to send.
                        maximum: 2000000.0
                        minimum: 64.0
                        type: integer
                      maxOutputTokens:
                        description: "The longest reply to ask for. Replies average 5/8 of it, and should be like your traffic's. Default: `400`."
                        maximum: 2000000.0
                        minimum: 2.0
                        type: integer
                      model:
                        description: "The model that requests name. Default: the first that the server lists."
                        maxLength: 256
                        minLength: 1
                        type: string
                      schedule:
                        description: "When to calibrate again: a cron expression of five fields, in UTC."
                        maxLength: 100
                        type: string
                      tokenizer:
                        description: >-
                          The model's `tokenizer.json`, which makes prompt lengths exact. Set exactly one
                          of `huggingFace` and `file`.
                        properties:
                          file:
                            description: A file, gzipped or not.
                            properties:
                              configMap:
                                description: A key of a ConfigMap in this namespace.
                                properties:
                                  key:
                                    description: The key within it.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    description: The object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                              path:
                                description: A local file, relative to the manifest. Only for `inferslo run`.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              pvc:
                                description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                                properties:
                                  name:
                                    description: The claim's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  path:
                                    description: The file's path from the root of the volume.
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must not contain ..
                                      rule: "!self.matches('(^|/)[.][.](/|$)')"
                                required:
                                - name
                                - path
                                type: object
                              url:
                                description: A file to download. Messages leave out its query, which may hold a signature.
                                maxLength: 4096
                                pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of configMap, pvc, url, path
                              rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                          huggingFace:
                            description: A repository on the Hugging Face hub.
                            properties:
                              endpoint:
                                description: "A mirror's URL. Default: `HF_ENDPOINT`, or else the public hub."
                                maxLength: 2048
                                pattern: ^https?://[^\s/?#@]+(/[^\s?#]*)?$
                                type: string
                              repo:
                                description: Such as `openai-community/gpt2`.
                                maxLength: 200
                                pattern: ^[a-zA-Z0-9][-\w.]*(/[a-zA-Z0-9][-\w.]*)?$
                                type: string
                              revision:
                                description: "A branch, tag or commit. Default: `main`."
                                maxLength: 200
                                pattern: ^[a-zA-Z0-9][-\w./]*$
                                type: string
                              tokenSecretRef:
                                description: The Secret that holds an access token. Outside a cluster, set `HF_TOKEN`.
                                properties:
                                  key:
                                    description: The key within it.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    description: The object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - repo
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of huggingFace, file
                          rule: "[has(self.huggingFace), has(self.file)].exists_one(present, present)"
                    type: object
                  endpointPicker:
                    description: The samples that the gateway's endpoint picker posts to the predictor.
                    properties:
                      retrainAfter:
                        default: 10m
                        description: >-
                          How long to gather samples before training again. For a first model, it is a
                          minute at most.
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                      streamingMode:
                        description: "Your word that the picker has `streamingMode: true`."
                        type: boolean
                        x-kubernetes-validations:
                        - message: without streamingMode, the picker reports a whole request's time as its TTFT
                          rule: self
                    required:
                    - streamingMode
                    type: object
                  files:
                    description: JSON lines or tables, in the gateway's columns.
                    items:
                      description: Where a file is. Set exactly one field.
                      properties:
                        configMap:
                          description: A key of a ConfigMap in this namespace.
                          properties:
                            key:
                              description: The key within it.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        path:
                          description: A local file, relative to the manifest. Only for `inferslo run`.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        pvc:
                          description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                          properties:
                            name:
                              description: The claim's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            path:
                              description: The file's path from the root of the volume.
                              maxLength: 1024
                              minLength: 1
                              type: string
                              x-kubernetes-validations:
                              - message: must not contain ..
                                rule: "!self.matches('(^|/)[.][.](/|$)')"
                          required:
                          - name
                          - path
                          type: object
                        url:
                          description: A file to download. Messages leave out its query, which may hold a signature.
                          maxLength: 4096
                          pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of configMap, pvc, url, path
                        rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                    maxItems: 16
                    type: array
                  runs:
                    description: >-
                      BenchmarkRuns in this namespace. Each that ends with a valid measurement trains
                      the model again.
                    properties:
                      matchLabels:
                        additionalProperties:
                          type: string
                        default: {}
                        description: The labels that a run must have. With none, every run is chosen.
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: name a source, such as runs
                  rule: >-
                    has(self.runs) || has(self.calibration) || has(self.endpointPicker) ||
                    (has(self.files) && self.files.size() > 0)
              target:
                description: >-
                  The servers that are modelled. It is needed to calibrate, and to notice that
                  they have changed.
                properties:
                  apiKey:
                    description: The server's API key. Outside a cluster, set `INFERSLO_API_KEY`.
                    properties:
                      header:
                        description: "A header that takes the bare key. Default: `Authorization`, after `Bearer`."
                        maxLength: 128
                        pattern: ^[-!#$%&'*+.^_`|~0-9a-zA-Z]+$
                        type: string
                      secretKeyRef:
                        description: One key of a ConfigMap or a Secret.
                        properties:
                          key:
                            description: The key within it.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - secretKeyRef
                    type: object
                  contextTokens:
                    description: "The most tokens of prompt and reply together. Rows of a file past it are left out. Default: what the server says."
                    maximum: 100000000.0
                    minimum: 2.0
                    type: integer
                  expectImage:
                    description: >-
                      An image, as the pods' spec has it. No load is sent until every pod is Ready
                      with a container of it.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  expectLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      Labels, such as a template's hash. No load is sent until every pod is Ready
                      with all of them.
                    maxProperties: 32
                    type: object
                  extraBody:
                    description: More fields for each request's body, such as `temperature`. Objects are merged.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  headers:
                    additionalProperties:
                      type: string
                    description: More headers for each request. Whoever can read this resource can read them.
                    maxProperties: 32
                    type: object
                  ignoreEos:
                    default: true
                    description: Sends `ignore_eos`, so that replies have the length that the workload asks for.
                    type: boolean
                  inferencePool:
                    description: An InferencePool in this namespace, of version v1 or v1alpha2.
                    properties:
                      address:
                        description: The gateway's URL, in place of the address in the Gateway's status.
                        maxLength: 2048
                        pattern: ^https?://[^\s/?#@]+(/[^\s?#]*)?$
                        type: string
                      httpRoute:
                        description: The HTTPRoute to follow. Needed only if several lead to the pool.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      name:
                        description: The InferencePool's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      route:
                        default: Gateway
                        description: "`Gateway` measures what clients see. `Pods` calls each pod directly, which gives samples."
                        enum:
                        - Gateway
                        - Pods
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: "httpRoute and address apply only to route: Gateway"
                      rule: self.route == 'Gateway' || !(has(self.httpRoute) || has(self.address))
                  maxTokensField:
                    description: "The field that limits a reply's length. Default: `max_completion_tokens` for chat, else `max_tokens`."
                    enum:
                    - max_tokens
                    - max_completion_tokens
                    - null
                    type: string
                  metrics:
                    description: Where each server has its Prometheus metrics.
                    properties:
                      path:
                        description: "Default: `/metrics`, or else `/prometheus/metrics`."
                        maxLength: 1024
                        pattern: ^/[^\s?#]*$
                        type: string
                      port:
                        description: "Default: the port that takes the requests."
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                    type: object
                  objective:
                    description: The InferenceObjective that requests name to the gateway.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  path:
                    description: "The whole path and query of each request, such as `/openai/v1/chat/completions?api-version=preview`. Default: the API's own."
                    maxLength: 2048
                    pattern: ^/[!"$-~]*$
                    type: string
                  protocol:
                    default: OpenAICompletions
                    description: The API to call.
                    enum:
                    - OpenAICompletions
                    - OpenAIChat
                    - JetStream
                    - JetStreamV1
                    - TGI
                    - Triton
                    - SGLang
                    - OpenAIResponses
                    - AnthropicMessages
                    - OpenAIEmbeddings
                    type: string
                  sendSloHeaders:
                    description: "Tells the gateway each request's TTFT and TPOT limits. Default: false."
                    type: boolean
                  service:
                    description: A Service in this namespace.
                    properties:
                      name:
                        description: The Service's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      port:
                        description: The Service's port. May be left out if it has only one.
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                      route:
                        description: "`Service` measures what clients see. `Pods` calls each server directly, which gives samples. Default: `Service`."
                        enum:
                        - Service
                        - Pods
                        type: string
                      servers:
                        description: The model servers, where the Service's own pods are a router in front of them.
                        properties:
                          port:
                            description: The port on which they take requests.
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                          selector:
                            additionalProperties:
                              type: string
                            description: The labels of their pods, in this namespace.
                            maxProperties: 32
                            minProperties: 1
                            type: object
                        required:
                        - port
                        - selector
                        type: object
                    required:
                    - name
                    type: object
                  sloHeaders:
                    description: Headers for the limits, in place of the gateway's.
                    properties:
                      tpot:
                        description: The header for the TPOT limit.
                        maxLength: 128
                        pattern: ^[-!#$%&'*+.^_`|~0-9a-zA-Z]+$
                        type: string
                      ttft:
                        description: The header for the TTFT limit.
                        maxLength: 128
                        pattern: ^[-!#$%&'*+.^_`|~0-9a-zA-Z]+$
                        type: string
                      unit:
                        description: "Default: `ms`."
                        enum:
                        - s
                        - ms
                        - us
                        - null
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: name a header for ttft, tpot or both
                      rule: has(self.ttft) || has(self.tpot)
                  stream:
                    description: "Whether replies are streamed. If not, there is no TTFT or TPOT. Default: true."
                    type: boolean
                  tls:
                    description: Calls the target over TLS.
                    properties:
                      ca:
                        description: The authorities to trust, in PEM, in place of the public ones.
                        properties:
                          configMap:
                            description: A key of a ConfigMap in this namespace.
                            properties:
                              key:
                                description: The key within it.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          path:
                            description: A local file, relative to the manifest. Only for `inferslo run`.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          pvc:
                            description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                            properties:
                              name:
                                description: The claim's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              path:
                                description: The file's path from the root of the volume.
                                maxLength: 1024
                                minLength: 1
                                type: string
                                x-kubernetes-validations:
                                - message: must not contain ..
                                  rule: "!self.matches('(^|/)[.][.](/|$)')"
                            required:
                            - name
                            - path
                            type: object
                          url:
                            description: A file to download. Messages leave out its query, which may hold a signature.
                            maxLength: 4096
                            pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of configMap, pvc, url, path
                          rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                      clientCertSecret:
                        description: A Secret with a client certificate in `tls.crt` and its key in `tls.key`.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      serverName:
                        description: "The name that the server's certificate must have. Default: the one that is called."
                        maxLength: 253
                        minLength: 1
                        type: string
                    type: object
                  url:
                    description: >-
                      The address of one server, such as `http://vllm:8000`. A final `/v1` may be
                      left out.
                    maxLength: 2048
                    pattern: ^https?://[^\s/?#@]+(/[^\s?#]*)?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of url, service, inferencePool
                  rule: "[has(self.url), has(self.service), has(self.inferencePool)].exists_one(present, present)"
                - message: tls needs a url or an address that starts with https
                  rule: "!has(self.tls) || ((!has(self.url) || self.url.startsWith('https:')) && (!has(self.inferencePool) || !has(self.inferencePool.address) || self.inferencePool.address.startsWith('https:')))"
                - message: "sloHeaders needs sendSloHeaders: true"
                  rule: "!has(self.sloHeaders) || (has(self.sendSloHeaders) && self.sendSloHeaders)"
                - message: JetStreamV1 always streams
                  rule: self.protocol != 'JetStreamV1' || !has(self.stream) || self.stream
                - message: expectImage needs a service or an inferencePool, since a url has no known pods
                  rule: "!has(self.url) || !has(self.expectImage)"
                - message: expectLabels needs a service or an inferencePool, since a url has no known pods
                  rule: "!has(self.url) || !has(self.expectLabels)"
                - message: maxTokensField applies only to OpenAICompletions and OpenAIChat
                  rule: "!has(self.maxTokensField) || self.protocol in ['OpenAICompletions', 'OpenAIChat']"
              traffic:
                description: >-
                  The traffic to fit the quantile to, as in a BenchmarkRun. It is simulated, and
                  never sent.
                properties:
                  load:
                    default:
                      arrival: Poisson
                      maxSendLag: 100ms
                      requestTimeout: 2m
                      workers: 1
                    description: The load to apply.
                    properties:
                      abortOn:
                        description: >-
                          Signs that the server is in trouble. Either stops all load, and the run is
                          `Aborted`.
                        properties:
                          errorPercent:
                            description: >-
                              The percentage of a worker's last 50 requests that failed. It is judged from
                              the 20th of each stage on.
                            maximum: 100.0
                            minimum: 1.0
                            type: number
                          waitingRequests:
                            description: >-
                              The requests in any one pod's queue, whoever sent them. Each pod's `/metrics`
                              is read twice a second.
                            maximum: 1000000.0
                            minimum: 1.0
                            type: integer
                        type: object
                      arrival:
                        default: Poisson
                        description: How the sends of a `rate` stage are spaced.
                        enum:
                        - Poisson
                        - Constant
                        - Gamma
                        type: string
                      burstiness:
                        description: "The shape of `Gamma` arrivals: under 1 is burstier than Poisson, over 1 smoother. Default: 0.5."
                        maximum: 1000.0
                        minimum: 0.01
                        type: number
                        x-kubernetes-validations:
                        - message: must be at least 0.01
                          rule: double(self) >= 0.01
                      hangUp:
                        description: >-
                          Callers that close their connection early. They load the server, but are
                          neither failures nor passes.
                        properties:
                          after:
                            description: "How long after its send each hangs up. Default: at its first token."
                            maxLength: 32
                            pattern: >-
                              ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                            type: string
                            x-kubernetes-validations:
                            - message: must be longer than zero
                              rule: duration(self) > duration('0s')
                          percent:
                            description: Their percentage of all requests.
                            maximum: 99.0
                            minimum: 0.0
                            type: number
                        required:
                        - percent
                        type: object
                      maxInFlight:
                        description: "The most requests in flight, divided among the workers. A send past it fails as `skipped`. Default: no limit."
                        maximum: 1000000.0
                        minimum: 1.0
                        type: integer
                      maxSendLag:
                        default: 100ms
                        description: >-
                          The run is `Inconclusive` if the p99 of how late requests were sent, or replies
                          read, passes this in an enforced stage.
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: duration(self) > duration('0s')
                      repeats:
                        description: "How many times to run the stages or the trace, each time with a fresh draw. Default: 1."
                        maximum: 64.0
                        minimum: 1.0
                        type: integer
                      requestTimeout:
                        default: 2m
                        description: How long a request may take, from its send to the end of its reply.
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: duration(self) > duration('0s')
                      search:
                        description: Finds the highest rate that meets the SLO, in place of `stages`.
                        properties:
                          maxRate:
                            description: The highest rate to try.
                            maximum: 100000.0
                            minimum: 0.001
                            type: number
                            x-kubernetes-validations:
                            - message: must be at least 0.001
                              rule: double(self) >= 0.001
                          minRate:
                            description: >-
                              The first rate to try, in requests a second. Without `requiredRate`, the run
                              passes if this one does.
                            maximum: 100000.0
                            minimum: 0.001
                            type: number
                            x-kubernetes-validations:
                            - message: must be at least 0.001
                              rule: double(self) >= 0.001
                          precisionPercent:
                            default: 5.0
                            description: The search ends when a rate that misses is within this much of one that passes.
                            maximum: 100.0
                            minimum: 0.5
                            type: number
                            x-kubernetes-validations:
                            - message: must be at least 0.5
                              rule: double(self) >= 0.5
                          requiredRate:
                            description: "The rate that you need. A lower capacity is a miss. Default: `minRate`."
                            maximum: 100000.0
                            minimum: 0.001
                            type: number
                            x-kubernetes-validations:
                            - message: must be at least 0.001
                              rule: double(self) >= 0.001
                          stepDuration:
                            default: 1m
                            description: >-
                              How long to try each rate. A step lasts longer where it needs to for
                              `slo.minRequests`.
                            maxLength: 32
                            pattern: >-
                              ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                            type: string
                            x-kubernetes-validations:
                            - message: must be longer than zero
                              rule: duration(self) > duration('0s')
                        required:
                        - maxRate
                        - minRate
                        type: object
                        x-kubernetes-validations:
                        - message: minRate must not be over maxRate
                          rule: double(self.minRate) <= double(self.maxRate)
                        - message: requiredRate must not be over maxRate
                          rule: "!has(self.requiredRate) || double(self.requiredRate) <= double(self.maxRate)"
                      stages:
                        description: The stages, in order. Each starts when the one before has had all its replies.
                        items:
                          description: A spell of load. Its figures are totals over all workers.
                          properties:
                            concurrency:
                              description: Requests kept in flight.
                              maximum: 100000.0
                              minimum: 1.0
                              type: integer
                            duration:
                              description: How long to send for.
                              maxLength: 32
                              pattern: >-
                                ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                              type: string
                              x-kubernetes-validations:
                              - message: must be longer than zero
                                rule: duration(self) > duration('0s')
                            enforce:
                              default: true
                              description: Whether the stage counts towards the verdict. It is reported either way.
                              type: boolean
                            rampTo:
                              description: The rate at the end of the stage, which `rate` changes to evenly.
                              maximum: 100000.0
                              minimum: 0.001
                              type: number
                              x-kubernetes-validations:
                              - message: must be at least 0.001
                                rule: double(self) >= 0.001
                            rate:
                              description: Requests a second, sent whether or not earlier ones have been answered.
                              maximum: 100000.0
                              minimum: 0.001
                              type: number
                              x-kubernetes-validations:
                              - message: must be at least 0.001
                                rule: double(self) >= 0.001
                            requests:
                              description: How many requests to send.
                              maximum: 1000000000.0
                              minimum: 1.0
                              type: integer
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of rate, concurrency
                            rule: "[has(self.rate), has(self.concurrency)].exists_one(present, present)"
                          - message: set exactly one of duration, requests
                            rule: "[has(self.duration), has(self.requests)].exists_one(present, present)"
                          - message: rampTo needs rate, which is where the ramp starts
                            rule: "!has(self.rampTo) || has(self.rate)"
                        maxItems: 64
                        minItems: 1
                        type: array
                      warmup:
                        description: "How long to apply the first stage's load before measuring. Default: no warm-up."
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                      workers:
                        default: 1
                        description: "How many load pods share the stages. With `route: Pods`, at most one for each endpoint is started."
                        maximum: 64.0
                        minimum: 1.0
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: "burstiness applies only to arrival: Gamma"
                      rule: "!has(self.burstiness) || self.arrival == 'Gamma'"
                    - message: maxInFlight must not be under workers, or under a stage's concurrency
                      rule: "!has(self.maxInFlight) || (self.maxInFlight >= self.workers && (!has(self.stages) || self.stages.all(s, !has(s.concurrency) || s.concurrency <= self.maxInFlight)))"
                    - message: repeats does not apply to a search, and must make at most 64 stages in all
                      rule: "!has(self.repeats) || (!has(self.search) && (!has(self.stages) || size(self.stages) * self.repeats <= 64))"
                  pods:
                    description: "How many pods share the load. Default: as many as the target has at each training, or 1 without a target."
                    maximum: 10000.0
                    minimum: 1.0
                    type: integer
                  pricePerHour:
                    description: Of one replica, for the plan's costs.
                    maximum: 1000000000.0
                    minimum: 0.0
                    type: number
                  routing:
                    description: "How the plan's requests are spread over replicas. Default: `Random`, as behind a Service."
                    enum:
                    - Random
                    - LeastLoaded
                    - PrefixAware
                    - null
                    type: string
                  slo:
                    description: With it, `status.plan` has the replicas that the traffic needs.
                    properties:
                      attainmentPercent:
                        description: "The least percentage of requests that must succeed within every limit. Default: 95."
                        maximum: 100.0
                        minimum: 0.0
                        type: number
                      confidencePercent:
                        description: >-
                          If set, a verdict is `Inconclusive` unless the attainment's interval at this
                          confidence lies on one side of the target.
                        maximum: 99.99
                        minimum: 50.0
                        type: number
                      e2e:
                        description: The longest time to the end of the reply.
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: duration(self) > duration('0s')
                      minRequests:
                        description: "The fewest requests that a model is judged on. Default: 20."
                        maximum: 1000000000.0
                        minimum: 1.0
                        type: integer
                      tpot:
                        description: The longest mean time for each token after the first.
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: duration(self) > duration('0s')
                      ttft:
                        description: The longest time to the first token.
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: duration(self) > duration('0s')
                    type: object
                  workload:
                    description: The prompts. Set exactly one of `random`, `sharedPrefix`, `dataset` and `trace`.
                    properties:
                      batch:
                        description: "How many prompts each request for embeddings carries. Default: 1."
                        maximum: 2048.0
                        minimum: 1.0
                        type: integer
                      dataset:
                        description: Prompts from a file.
                        properties:
                          columns:
                            description: >-
                              The file's own names for its fields. A dot leads into an object, as in
                              `stats.tokens_out`.
                            properties:
                              images:
                                description: An image, or a list of them.
                                maxLength: 256
                                minLength: 1
                                type: string
                              inputTokens:
                                description: The length of the prompt.
                                maxLength: 256
                                minLength: 1
                                type: string
                              messages:
                                description: A list of messages.
                                maxLength: 256
                                minLength: 1
                                type: string
                              model:
                                description: The model that the request named.
                                maxLength: 256
                                minLength: 1
                                type: string
                              outputTokens:
                                description: The length of the reply.
                                maxLength: 256
                                minLength: 1
                                type: string
                              prompt:
                                description: The user's text.
                                maxLength: 256
                                minLength: 1
                                type: string
                              reply:
                                description: The text of the reply.
                                maxLength: 256
                                minLength: 1
                                type: string
                              session:
                                description: The conversation. Its requests then wait for each other's replies.
                                maxLength: 256
                                minLength: 1
                                type: string
                              system:
                                description: The system message.
                                maxLength: 256
                                minLength: 1
                                type: string
                              timestamp:
                                description: When the request was sent.
                                maxLength: 256
                                minLength: 1
                                type: string
                              tools:
                                description: The tools that the model may call.
                                maxLength: 256
                                minLength: 1
                                type: string
                            type: object
                          file:
                            description: Where a file is. Set exactly one field.
                            properties:
                              configMap:
                                description: A key of a ConfigMap in this namespace.
                                properties:
                                  key:
                                    description: The key within it.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    description: The object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                              path:
                                description: A local file, relative to the manifest. Only for `inferslo run`.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              pvc:
                                description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                                properties:
                                  name:
                                    description: The claim's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  path:
                                    description: The file's path from the root of the volume.
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must not contain ..
                                      rule: "!self.matches('(^|/)[.][.](/|$)')"
                                required:
                                - name
                                - path
                                type: object
                              url:
                                description: A file to download. Messages leave out its query, which may hold a signature.
                                maxLength: 4096
                                pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of configMap, pvc, url, path
                              rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                          maxInputTokens:
                            description: Leaves out rows with a longer prompt.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          maxOutputTokens:
                            description: >-
                              Leaves out rows with a longer reply. Where a row has none, the model may write
                              this much, or by default 1024.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          minInputTokens:
                            description: Leaves out rows with a shorter prompt.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          minOutputTokens:
                            description: Leaves out rows with a shorter reply.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          outputTokens:
                            description: The length of a reply, in place of the rows' own.
                            properties:
                              distribution:
                                description: "Default: `Normal`."
                                enum:
                                - Normal
                                - LogNormal
                                - Uniform
                                type: string
                              max:
                                description: The longest length.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              mean:
                                description: The mean of the lengths, before they are cut off.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              min:
                                description: "The shortest length. Default: 1."
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              stdDev:
                                default: 0.0
                                description: Their standard deviation. At 0, every length is `mean`.
                                maximum: 2000000.0
                                minimum: 0.0
                                type: number
                            type: object
                            x-kubernetes-validations:
                            - message: min must not be over max
                              rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                            - message: mean must lie between min and max
                              rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                            - message: mean is required
                              rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                            - message: Uniform takes min and max, and no mean or stdDev
                              rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                          shuffle:
                            default: true
                            description: Whether rows are sent in shuffled order, or in the file's.
                            type: boolean
                        required:
                        - file
                        type: object
                        x-kubernetes-validations:
                        - message: minInputTokens must not be over maxInputTokens
                          rule: "!has(self.minInputTokens) || !has(self.maxInputTokens) || self.minInputTokens <= self.maxInputTokens"
                        - message: minOutputTokens must not be over maxOutputTokens
                          rule: "!has(self.minOutputTokens) || !has(self.maxOutputTokens) || self.minOutputTokens <= self.maxOutputTokens"
                        - message: >-
                            outputTokens has a min and max of its own, so leave out minOutputTokens and
                            maxOutputTokens
                          rule: "!has(self.outputTokens) || !(has(self.minOutputTokens) || has(self.maxOutputTokens))"
                      images:
                        description: Images to add to each question. No two have the same pixels.
                        properties:
                          count:
                            default: 1
                            description: How many.
                            maximum: 64.0
                            minimum: 1.0
                            type: integer
                          height:
                            description: In pixels.
                            maximum: 4096.0
                            minimum: 1.0
                            type: integer
                          width:
                            description: In pixels.
                            maximum: 4096.0
                            minimum: 1.0
                            type: integer
                        required:
                        - height
                        - width
                        type: object
                      random:
                        description: Prompts with nothing in common.
                        properties:
                          inputTokens:
                            description: The length of a prompt.
                            properties:
                              distribution:
                                description: "Default: `Normal`."
                                enum:
                                - Normal
                                - LogNormal
                                - Uniform
                                type: string
                              max:
                                description: The longest length.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              mean:
                                description: The mean of the lengths, before they are cut off.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              min:
                                description: "The shortest length. Default: 1."
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              stdDev:
                                default: 0.0
                                description: Their standard deviation. At 0, every length is `mean`.
                                maximum: 2000000.0
                                minimum: 0.0
                                type: number
                            type: object
                            x-kubernetes-validations:
                            - message: min must not be over max
                              rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                            - message: mean must lie between min and max
                              rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                            - message: mean is required
                              rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                            - message: Uniform takes min and max, and no mean or stdDev
                              rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                          outputTokens:
                            description: The length of a reply. Required, except for embeddings.
                            properties:
                              distribution:
                                description: "Default: `Normal`."
                                enum:
                                - Normal
                                - LogNormal
                                - Uniform
                                type: string
                              max:
                                description: The longest length.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              mean:
                                description: The mean of the lengths, before they are cut off.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              min:
                                description: "The shortest length. Default: 1."
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              stdDev:
                                default: 0.0
                                description: Their standard deviation. At 0, every length is `mean`.
                                maximum: 2000000.0
                                minimum: 0.0
                                type: number
                            type: object
                            x-kubernetes-validations:
                            - message: min must not be over max
                              rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                            - message: mean must lie between min and max
                              rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                            - message: mean is required
                              rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                            - message: Uniform takes min and max, and no mean or stdDev
                              rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                        required:
                        - inputTokens
                        type: object
                      seed:
                        description: "Pins prompts and schedule. A repeated run then hits the server's prefix cache. Default: fresh for each run."
                        maximum: 9007199254740991.0
                        minimum: 0.0
                        type: integer
                      sharedPrefix:
                        description: Prompts that start with one of a few prefixes, as under a system prompt.
                        properties:
                          groups:
                            description: How many different prefixes there are. They get equal shares, in shuffled order.
                            maximum: 100000.0
                            minimum: 1.0
                            type: integer
                          outputTokens:
                            description: The length of a reply. Required, except for embeddings.
                            properties:
                              distribution:
                                description: "Default: `Normal`."
                                enum:
                                - Normal
                                - LogNormal
                                - Uniform
                                type: string
                              max:
                                description: The longest length.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              mean:
                                description: The mean of the lengths, before they are cut off.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              min:
                                description: "The shortest length. Default: 1."
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              stdDev:
                                default: 0.0
                                description: Their standard deviation. At 0, every length is `mean`.
                                maximum: 2000000.0
                                minimum: 0.0
                                type: number
                            type: object
                            x-kubernetes-validations:
                            - message: min must not be over max
                              rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                            - message: mean must lie between min and max
                              rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                            - message: mean is required
                              rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                            - message: Uniform takes min and max, and no mean or stdDev
                              rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                          prefixTokens:
                            description: The length of a prefix, drawn once for each group.
                            properties:
                              distribution:
                                description: "Default: `Normal`."
                                enum:
                                - Normal
                                - LogNormal
                                - Uniform
                                type: string
                              max:
                                description: The longest length.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              mean:
                                description: The mean of the lengths, before they are cut off.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              min:
                                description: "The shortest length. Default: 1."
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              stdDev:
                                default: 0.0
                                description: Their standard deviation. At 0, every length is `mean`.
                                maximum: 2000000.0
                                minimum: 0.0
                                type: number
                            type: object
                            x-kubernetes-validations:
                            - message: min must not be over max
                              rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                            - message: mean must lie between min and max
                              rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                            - message: mean is required
                              rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                            - message: Uniform takes min and max, and no mean or stdDev
                              rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                          questionTokens:
                            description: The length of the fresh text after the prefix.
                            properties:
                              distribution:
                                description: "Default: `Normal`."
                                enum:
                                - Normal
                                - LogNormal
                                - Uniform
                                type: string
                              max:
                                description: The longest length.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              mean:
                                description: The mean of the lengths, before they are cut off.
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              min:
                                description: "The shortest length. Default: 1."
                                maximum: 2000000.0
                                minimum: 1.0
                                type: integer
                              stdDev:
                                default: 0.0
                                description: Their standard deviation. At 0, every length is `mean`.
                                maximum: 2000000.0
                                minimum: 0.0
                                type: number
                            type: object
                            x-kubernetes-validations:
                            - message: min must not be over max
                              rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                            - message: mean must lie between min and max
                              rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                            - message: mean is required
                              rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                            - message: Uniform takes min and max, and no mean or stdDev
                              rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                          thinkTime:
                            description: "The least time between a reply and the next question of its session. Default: none."
                            maxLength: 32
                            pattern: >-
                              ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                            type: string
                          turns:
                            description: "How many questions a session asks. Each carries the earlier ones and their replies. Default: 1."
                            maximum: 1000.0
                            minimum: 1.0
                            type: integer
                        required:
                        - groups
                        - prefixTokens
                        - questionTokens
                        type: object
                        x-kubernetes-validations:
                        - message: thinkTime applies only to turns over 1
                          rule: "!has(self.thinkTime) || (has(self.turns) && self.turns > 1)"
                      trace:
                        description: Recorded traffic. It is its own schedule, so `load` takes no stages.
                        properties:
                          blockTokens:
                            description: "The tokens that each of the `hash_ids` stands for. Default: 512, 16 for Bailian, and the file's own for Weka."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          columns:
                            description: >-
                              The file's own names for its fields. A dot leads into an object, as in
                              `stats.tokens_out`.
                            properties:
                              images:
                                description: An image, or a list of them.
                                maxLength: 256
                                minLength: 1
                                type: string
                              inputTokens:
                                description: The length of the prompt.
                                maxLength: 256
                                minLength: 1
                                type: string
                              messages:
                                description: A list of messages.
                                maxLength: 256
                                minLength: 1
                                type: string
                              model:
                                description: The model that the request named.
                                maxLength: 256
                                minLength: 1
                                type: string
                              outputTokens:
                                description: The length of the reply.
                                maxLength: 256
                                minLength: 1
                                type: string
                              prompt:
                                description: The user's text.
                                maxLength: 256
                                minLength: 1
                                type: string
                              reply:
                                description: The text of the reply.
                                maxLength: 256
                                minLength: 1
                                type: string
                              session:
                                description: The conversation. Its requests then wait for each other's replies.
                                maxLength: 256
                                minLength: 1
                                type: string
                              system:
                                description: The system message.
                                maxLength: 256
                                minLength: 1
                                type: string
                              timestamp:
                                description: When the request was sent.
                                maxLength: 256
                                minLength: 1
                                type: string
                              tools:
                                description: The tools that the model may call.
                                maxLength: 256
                                minLength: 1
                                type: string
                            type: object
                          concurrency:
                            description: How many conversations run at a time, in place of their recorded starts.
                            maximum: 100000.0
                            minimum: 1.0
                            type: integer
                          conversations:
                            description: "How many conversations to replay, from the earliest. Default: all."
                            maximum: 1000000000.0
                            minimum: 1.0
                            type: integer
                          file:
                            description: Where a file is. Set exactly one field.
                            properties:
                              configMap:
                                description: A key of a ConfigMap in this namespace.
                                properties:
                                  key:
                                    description: The key within it.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    description: The object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                              path:
                                description: A local file, relative to the manifest. Only for `inferslo run`.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              pvc:
                                description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                                properties:
                                  name:
                                    description: The claim's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  path:
                                    description: The file's path from the root of the volume.
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must not contain ..
                                      rule: "!self.matches('(^|/)[.][.](/|$)')"
                                required:
                                - name
                                - path
                                type: object
                              url:
                                description: A file to download. Messages leave out its query, which may hold a signature.
                                maxLength: 4096
                                pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of configMap, pvc, url, path
                              rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                          maxPause:
                            description: "The longest pause between a reply and the next turn, before `speed` applies. Default: as recorded."
                            maxLength: 32
                            pattern: >-
                              ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                            type: string
                          speed:
                            description: "How many times faster than recorded to replay it. Default: 1."
                            maximum: 1000000.0
                            minimum: 0.001
                            type: number
                            x-kubernetes-validations:
                            - message: must be at least 0.001
                              rule: double(self) >= 0.001
                          timeUnit:
                            description: "The unit of times that are plain numbers. Default: `ms` for Mooncake and `s` for Bailian and BurstGPT."
                            enum:
                            - s
                            - ms
                            - us
                            - null
                            type: string
                          window:
                            description: "The part to replay. Default: all."
                            properties:
                              end:
                                description: Rows from this time on are not.
                                maxLength: 32
                                pattern: >-
                                  ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                                type: string
                              start:
                                description: Rows from this time on are replayed.
                                maxLength: 32
                                pattern: >-
                                  ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: start must be before end
                              rule: "!has(self.start) || !has(self.end) || duration(self.start) < duration(self.end)"
                        required:
                        - file
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of random, sharedPrefix, dataset, trace
                      rule: "[has(self.random), has(self.sharedPrefix), has(self.dataset), has(self.trace)].exists_one(present, present)"
                required:
                - workload
                type: object
                x-kubernetes-validations:
                - message: set exactly one of load.stages and workload.trace, and no load.search
                  rule: "!has(self.load.search) && has(self.load.stages) != has(self.workload.trace)"
                - message: pricePerHour and routing are for a plan, which needs slo
                  rule: has(self.slo) || !(has(self.pricePerHour) || has(self.routing))
                - message: workload needs outputTokens, and takes no batch
                  rule: "!has(self.workload.batch) && (!has(self.workload.random) || has(self.workload.random.outputTokens)) && (!has(self.workload.sharedPrefix) || has(self.workload.sharedPrefix.outputTokens))"
                - message: a model of the engine knows nothing of workload.images or load.hangUp
                  rule: "!has(self.workload.images) && !has(self.load.hangUp)"
              weightByPrefixBucket:
                default: false
                description: >-
                  Gives each quarter of the prefix score equal weight in the TTFT model, however
                  few samples it has.
                type: boolean
            required:
            - sources
            type: object
            x-kubernetes-validations:
            - message: sources.calibration needs a target
              rule: has(self.target) || !has(self.sources.calibration)
            - message: sources.endpointPicker needs a predictor, which the picker posts its samples to
              rule: has(self.predictor) || !has(self.sources.endpointPicker)
            - message: publish.llmdJoblib needs the algorithm Auto or BoostedTrees
              rule: "!self.publish.llmdJoblib || self.algorithm in ['Auto', 'BoostedTrees']"
            - message: sources.calibration needs streamed replies
              rule: "!has(self.sources.calibration) || !has(self.target) || !has(self.target.stream) || self.target.stream"
            - message: >-
                that protocol gives no samples, so calibrate with OpenAIChat or
                OpenAICompletions
              rule: "!has(self.sources.calibration) || !has(self.target) || !(self.target.protocol in ['OpenAIResponses', 'AnthropicMessages', 'OpenAIEmbeddings'])"
          status:
            default:
              observedGeneration: -1
            description: The published model, and the state of training.
            properties:
              calibration:
                description: The latest calibration.
                properties:
                  complete:
                    description: Whether it will start no more.
                    type: boolean
                  id:
                    description: The value of the label `inferslo.dev/calibration` on its runs.
                    type: string
                  rerun:
                    description: The last value of the annotation `inferslo.dev/rerun`.
                    type: string
                  rerunRemoved:
                    description: >-
                      Whether that annotation has been removed since. Adding it again then starts a
                      calibration.
                    type: boolean
                  retries:
                    description: How many calibrations failed just before it.
                    minimum: 0.0
                    type: integer
                  retryAt:
                    description: When another begins, since changes of the pods cut this one short too often.
                    format: date-time
                    type: string
                  rounds:
                    description: How many runs it has started.
                    minimum: 0.0
                    type: integer
                required:
                - complete
                - id
                - rounds
                type: object
              conditions:
                description: "`Ready` while a model is published and, if asked, served; `Trained`, `Stale` and `Warning`; `Reconciling` and `Stalled` for GitOps tools."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configMap:
                description: The ConfigMap that holds it.
                type: string
              engine:
                description: >-
                  The model of the engine that was fitted for the published model. Absent if no
                  source was a run.
                properties:
                  blindSpots:
                    description: What its runs could not show.
                    items:
                      type: string
                    type: array
                  errorPercent:
                    description: >-
                      The engine's median error in a run's figures, on runs that were held out if
                      there were several.
                    properties:
                      throughput:
                        description: In requests a second.
                        type: number
                      tpotP50:
                        description: In the median time for each later token.
                        type: number
                      tpotP90:
                        description: In its 90th percentile.
                        type: number
                      ttftP50:
                        description: In the median time to the first token.
                        type: number
                      ttftP90:
                        description: In its 90th percentile.
                        type: number
                    type: object
                  message:
                    description: Why it was left out.
                    type: string
                  used:
                    description: >-
                      Whether the model was trained with it. Only then does the ConfigMap have
                      `engine.json`.
                    type: boolean
                required:
                - used
                type: object
              history:
                description: The models that `publish.pin` can go back to, newest first.
                items:
                  description: A model that was published, in a ConfigMap of its own.
                  properties:
                    configMap:
                      description: The ConfigMap that holds it.
                      type: string
                    samples:
                      description: How many samples it was trained on.
                      minimum: 0.0
                      type: integer
                    trainedAt:
                      description: When it was trained.
                      format: date-time
                      type: string
                    version:
                      description: Its number, for `publish.pin`.
                      minimum: 0.0
                      type: integer
                  required:
                  - configMap
                  - samples
                  - trainedAt
                  - version
                  type: object
                type: array
              message:
                description: What happened last, or what is awaited.
                type: string
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  resource.
                type: integer
              plan:
                description: The replicas that some traffic needs to meet its SLO, by a forecast.
                properties:
                  autoscaler:
                    description: The means for each replica at which an autoscaler should add one.
                    properties:
                      inFlight:
                        description: The requests that are running or waiting.
                        type: number
                      running:
                        description: Those that are running.
                        type: number
                    required:
                    - inFlight
                    - running
                    type: object
                  bandPercent:
                    description: How far off the engine's speed may be.
                    type: number
                  binds:
                    description: One cause of a miss.
                    properties:
                      cause:
                        description: What stood in the way. `Unknown` if the evidence points to nothing.
                        enum:
                        - BatchLimit
                        - KvCacheFull
                        - ComputeBound
                        - SlowWhenIdle
                        - SlowPod
                        - UnevenRouting
                        - CacheMisses
                        - Errors
                        - OtherTraffic
                        - Unknown
                        type: string
                      evidence:
                        description: What was measured that points to it.
                        type: string
                      pod:
                        description: The pod that it is about, if it is about one.
                        type: string
                      stage:
                        description: The stage that showed it, from 1.
                        minimum: 0.0
                        type: integer
                      try:
                        description: What to try.
                        type: string
                    required:
                    - cause
                    - evidence
                    - stage
                    - try
                    type: object
                  costPerHour:
                    description: What `replicas` cost for an hour.
                    type: number
                  costPerMillionOutputTokens:
                    description: What a million output tokens then cost.
                    type: number
                  costPerMillionTokens:
                    description: What a million tokens cost, input and output together.
                    type: number
                  hours:
                    description: Each hour of a trace that is longer than one. A status has the first 168.
                    items:
                      description: The replicas for one hour of a trace.
                      properties:
                        hour:
                          description: From 1.
                          minimum: 0.0
                          type: integer
                        replicas:
                          description: The fewest that meet the SLO in it. Absent if no number does.
                          minimum: 0.0
                          type: integer
                        requests:
                          description: Its requests.
                          minimum: 0.0
                          type: integer
                      required:
                      - hour
                      - requests
                      type: object
                    type: array
                  message:
                    description: The answer in a sentence, or why there is none.
                    type: string
                  replicas:
                    description: The fewest that meet the SLO. Absent if no number does.
                    minimum: 0.0
                    type: integer
                  replicasIfFaster:
                    description: The same, if the server is faster than the engine by `bandPercent`.
                    minimum: 0.0
                    type: integer
                  replicasIfSlower:
                    description: The same, if it is slower by as much.
                    minimum: 0.0
                    type: integer
                  warnings:
                    description: Why the answer may be further off than the band says.
                    items:
                      type: string
                    type: array
                required:
                - message
                type: object
              predictorURL:
                description: >-
                  For the endpoint picker's `PREDICTION_SERVER_URL` and `TRAINING_SERVER_URL`.
                  Absent until its Service exists.
                type: string
              samples:
                description: How many samples it was trained on.
                minimum: 0.0
                type: integer
              scores:
                description: A model's errors on blocks of time that were held out of its training.
                properties:
                  tpot:
                    description: The errors of one latency's estimates.
                    properties:
                      coveragePercent:
                        description: The percentage of requests that took no longer than the quantile estimate.
                        type: number
                      maeMs:
                        description: The median estimate's mean absolute error.
                        type: number
                      mapePercent:
                        description: The median estimate's mean absolute percentage error.
                        type: number
                      pinballMs:
                        description: The quantile estimate's mean pinball loss.
                        type: number
                    required:
                    - coveragePercent
                    - maeMs
                    - mapePercent
                    - pinballMs
                    type: object
                  ttft:
                    description: The errors of one latency's estimates.
                    properties:
                      coveragePercent:
                        description: The percentage of requests that took no longer than the quantile estimate.
                        type: number
                      maeMs:
                        description: The median estimate's mean absolute error.
                        type: number
                      mapePercent:
                        description: The median estimate's mean absolute percentage error.
                        type: number
                      pinballMs:
                        description: The quantile estimate's mean pinball loss.
                        type: number
                    required:
                    - coveragePercent
                    - maeMs
                    - mapePercent
                    - pinballMs
                    type: object
                type: object
              subject:
                description: What is being modelled. Samples from before each of its times are not used.
                properties:
                  drift:
                    description: The last drift that was found, and the newest sample before it.
                    type: string
                  driftedAt:
                    description: >-
                      Time is a wrapper around time.Time which supports correct marshaling to YAML
                      and JSON.  Wrappers are provided for many of the factory methods that the time
                      package offers.
                    format: date-time
                    type: string
                  firstEnvironment:
                    description: >-
                      The first hash of the pods' variables and init containers that was seen.
                      Samples with none are taken to be of it.
                    type: string
                  mixedRoles:
                    description: The roles of the target's pods, if they split requests between them.
                    items:
                      type: string
                    type: array
                  revisedAt:
                    description: When that last changed.
                    format: date-time
                    type: string
                  revision:
                    description: The spec's `revision`.
                    type: string
                  server:
                    description: >-
                      The fingerprint of the server's pods, and their environment if it is not the
                      first; or its URL.
                    type: string
                  serverSince:
                    description: When that server was first seen.
                    format: date-time
                    type: string
                type: object
              trainedAt:
                description: When the published model was trained.
                format: date-time
                type: string
              version:
                description: Its number in `history`.
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: LatencyModel
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tuningstudies.inferslo.dev
spec:
  group: inferslo.dev
  names:
    categories:
    - inferslo
    kind: TuningStudy
    plural: tuningstudies
    shortNames:
    - study
    singular: tuningstudy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Complete")].reason
      name: State
      type: string
    - jsonPath: .status.recommendation.maxNumSeqs
      name: Seqs
      type: integer
    - jsonPath: .status.recommendation.maxNumBatchedTokens
      name: Tokens
      type: integer
    - jsonPath: .status.recommendation.effect
      name: Gain
      type: number
    - jsonPath: .status.recommendation.confident
      name: Confident
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Tries batching limits on copies of a vLLM Deployment, and recommends the best.
        properties:
          spec:
            description: >-
              What to tune, and under which load. A change starts a new study, unless it is
              to `output`, `pod` or `startTimeout`.
            properties:
              advisor:
                default:
                  telemetry: true
                description: The model that picks the next trial where the engine does not fit the server.
                properties:
                  margin:
                    description: "The least gain that is worth a change, as a fraction of the requests offered. Default: 0.02."
                    maximum: 1.0
                    minimum: 0.0
                    type: number
                  regularization:
                    description: "The ridge penalty. Default: 1."
                    maximum: 1000000.0
                    minimum: 0.001
                    type: number
                    x-kubernetes-validations:
                    - message: must be at least 0.001
                      rule: double(self) >= 0.001
                  telemetry:
                    default: true
                    description: Whether it also learns from the server's metrics.
                    type: boolean
                  z:
                    description: "How many standard deviations its bounds lie from its mean. Default: 1."
                    maximum: 100.0
                    minimum: 0.0
                    type: number
                type: object
              apiKey:
                description: The server's API key. Outside a cluster, set `INFERSLO_API_KEY`.
                properties:
                  header:
                    description: "A header that takes the bare key. Default: `Authorization`, after `Bearer`."
                    maxLength: 128
                    pattern: ^[-!#$%&'*+.^_`|~0-9a-zA-Z]+$
                    type: string
                  secretKeyRef:
                    description: One key of a ConfigMap or a Secret.
                    properties:
                      key:
                        description: The key within it.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: The object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                required:
                - secretKeyRef
                type: object
              candidates:
                description: >-
                  The values to try, in any pair that has no fewer tokens than sequences. A flag
                  with no list stays as it is.
                properties:
                  maxNumBatchedTokens:
                    description: For `--max-num-batched-tokens`.
                    items:
                      maximum: 100000000.0
                      minimum: 1.0
                      type: integer
                    maxItems: 16
                    minItems: 1
                    type: array
                  maxNumSeqs:
                    description: For `--max-num-seqs`.
                    items:
                      maximum: 100000000.0
                      minimum: 1.0
                      type: integer
                    maxItems: 16
                    minItems: 1
                    type: array
                type: object
                x-kubernetes-validations:
                - message: set maxNumSeqs, maxNumBatchedTokens or both
                  rule: has(self.maxNumSeqs) || has(self.maxNumBatchedTokens)
              chat:
                description: "Calls the chat API in place of completions. Default: false."
                type: boolean
              current:
                description: >-
                  The limits that the server runs with, for each flag that its arguments lack.
                  One that is not tuned may be left out.
                properties:
                  maxNumBatchedTokens:
                    description: The most tokens in a step.
                    maximum: 100000000.0
                    minimum: 1.0
                    type: integer
                  maxNumSeqs:
                    description: The most requests in a batch.
                    maximum: 100000000.0
                    minimum: 1.0
                    type: integer
                type: object
              deployment:
                description: The Deployment to copy. It is never written to.
                properties:
                  container:
                    description: "The container that runs vLLM. Default: the only one, or the only one with either flag."
                    maxLength: 63
                    type: string
                  keepAnnotations:
                    description: >-
                      The pod annotations that a copy keeps, each a name or the start of one, besides
                      those for networks and GCS volumes.
                    items:
                      maxLength: 317
                      minLength: 1
                      type: string
                    maxItems: 32
                    type: array
                  name:
                    description: Its name, in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  port:
                    description: "The port of vLLM's API. Default: that of `--port`, else of the readiness probe, else 8000."
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                required:
                - name
                type: object
              history:
                description: >-
                  ConfigMaps in this namespace with earlier trials to learn from. Every key of
                  each is read.
                items:
                  description: Earlier trials.
                  properties:
                    configMap:
                      description: >-
                        The ConfigMap's name. If it is this study's own `output.configMap`, it need not
                        exist yet.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - configMap
                  type: object
                maxItems: 8
                type: array
              load:
                description: The load of each trial, on one replica.
                properties:
                  arrival:
                    description: "How the sends are spaced. Default: `Poisson`."
                    enum:
                    - Poisson
                    - Constant
                    - Gamma
                    - null
                    type: string
                  duration:
                    description: >-
                      How long to send for. A request that is still open then is not good, so make it
                      many times a request's length.
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  maxSendLag:
                    description: "How late the load pod may be, at p99, before a trial is inconclusive. Default: 100ms."
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  rate:
                    description: Requests a second.
                    maximum: 100000.0
                    minimum: 0.001
                    type: number
                    x-kubernetes-validations:
                    - message: must be at least 0.001
                      rule: double(self) >= 0.001
                  requestTimeout:
                    description: "How long a request may take. Default: 2m."
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  warmup:
                    description: "How long to apply the load before measuring. Default: no warm-up."
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                required:
                - duration
                - rate
                type: object
              maxTrials:
                default: 10
                description: The most trials, with that of the current setting and those that fail.
                maximum: 50.0
                minimum: 2.0
                type: integer
              models:
                description: "As in a BenchmarkRun. Default: the first that the server lists."
                items:
                  description: A model and its part of the load.
                  properties:
                    adapter:
                      description: "Whether it is a LoRA adapter, which TGI and SGLang must be told. Default: false."
                      type: boolean
                    enforce:
                      default: true
                      description: Whether the model counts towards the verdict. It is reported either way.
                      type: boolean
                    name:
                      description: The name that requests carry, of at most 256 bytes.
                      maxLength: 256
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be at most 256 bytes
                        rule: size(bytes(self)) <= 256
                    objective:
                      description: Overrides `target.objective`.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    share:
                      description: Its fraction of the requests. Shares sum to 1, or are all left out and equal.
                      maximum: 1.0
                      minimum: 0.0
                      type: number
                    slo:
                      description: Overrides the run's `slo`, field by field.
                      properties:
                        attainmentPercent:
                          description: "The least percentage of requests that must succeed within every limit. Default: 95."
                          maximum: 100.0
                          minimum: 0.0
                          type: number
                        confidencePercent:
                          description: >-
                            If set, a verdict is `Inconclusive` unless the attainment's interval at this
                            confidence lies on one side of the target.
                          maximum: 99.99
                          minimum: 50.0
                          type: number
                        e2e:
                          description: The longest time to the end of the reply.
                          maxLength: 32
                          pattern: >-
                            ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                          type: string
                          x-kubernetes-validations:
                          - message: must be longer than zero
                            rule: duration(self) > duration('0s')
                        minRequests:
                          description: "The fewest requests that a model is judged on. Default: 20."
                          maximum: 1000000000.0
                          minimum: 1.0
                          type: integer
                        tpot:
                          description: The longest mean time for each token after the first.
                          maxLength: 32
                          pattern: >-
                            ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                          type: string
                          x-kubernetes-validations:
                          - message: must be longer than zero
                            rule: duration(self) > duration('0s')
                        ttft:
                          description: The longest time to the first token.
                          maxLength: 32
                          pattern: >-
                            ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                          type: string
                          x-kubernetes-validations:
                          - message: must be longer than zero
                            rule: duration(self) > duration('0s')
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
              output:
                description: Where the trials are kept for later studies.
                properties:
                  configMap:
                    description: A ConfigMap that outlives the study. Each study adds a key to it.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - configMap
                type: object
              pod:
                description: >-
                  Settings for the pods that inferslo makes, each as in a pod's own spec. A
                  change starts no run.
                properties:
                  affinity:
                    description: As in a pod's spec.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  annotations:
                    additionalProperties:
                      type: string
                    description: More annotations.
                    type: object
                  ca:
                    description: >-
                      Certificates in PEM, which the pods trust beside the image's. In place of the
                      chart's `jobs.ca`.
                    maxLength: 65536
                    pattern: ^$|-----BEGIN CERTIFICATE-----
                    type: string
                    x-kubernetes-validations:
                    - message: must hold no private key
                      rule: "!self.contains('PRIVATE KEY')"
                  env:
                    description: >-
                      The proxy for downloads and uploads. Each variable replaces that of its name in
                      the chart's `jobs.env`.
                    items:
                      description: An environment variable. Set exactly one of `value` and `valueFrom`.
                      properties:
                        name:
                          description: Only these can be set here. The chart's `jobs.env` takes any.
                          enum:
                          - HTTP_PROXY
                          - HTTPS_PROXY
                          - NO_PROXY
                          type: string
                        value:
                          description: Whoever can read the resource can read this.
                          maxLength: 8192
                          type: string
                        valueFrom:
                          description: For a value that holds a password.
                          properties:
                            secretKeyRef:
                              description: One key of a ConfigMap or a Secret.
                              properties:
                                key:
                                  description: The key within it.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of value, valueFrom
                        rule: "[has(self.value), has(self.valueFrom)].exists_one(present, present)"
                    maxItems: 3
                    type: array
                    x-kubernetes-validations:
                    - message: a name is repeated
                      rule: self.all(a, self.exists_one(b, b.name == a.name))
                  imagePullSecrets:
                    description: In place of the chart's `jobs.imagePullSecrets`.
                    items:
                      description: >-
                        An object of one of Kubernetes's own types. A field that the type lacks is
                        refused.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: inferslo's own labels come before these.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: In place of the chart's `jobs.nodeSelector`.
                    type: object
                  resources:
                    description: In place of the chart's `jobs.resources`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: >-
                      An account to run as, such as one with a cloud identity. It is given the Role
                      that the pods need.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tolerations:
                    description: In place of the chart's `jobs.tolerations`.
                    items:
                      description: >-
                        An object of one of Kubernetes's own types. A field that the type lacks is
                        refused.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              slo:
                description: The limits that a good request meets, and how many requests must be good.
                properties:
                  attainmentPercent:
                    description: "The least percentage of requests that must succeed within every limit. Default: 95."
                    maximum: 100.0
                    minimum: 0.0
                    type: number
                  confidencePercent:
                    description: >-
                      If set, a verdict is `Inconclusive` unless the attainment's interval at this
                      confidence lies on one side of the target.
                    maximum: 99.99
                    minimum: 50.0
                    type: number
                  e2e:
                    description: The longest time to the end of the reply.
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  minRequests:
                    description: "The fewest requests that a model is judged on. Default: 20."
                    maximum: 1000000000.0
                    minimum: 1.0
                    type: integer
                  tpot:
                    description: The longest mean time for each token after the first.
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  ttft:
                    description: The longest time to the first token.
                    maxLength: 32
                    pattern: >-
                      ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                type: object
              startTimeout:
                description: "How long a copy may take to be Ready. Default: 20m."
                maxLength: 32
                pattern: >-
                  ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                type: string
                x-kubernetes-validations:
                - message: must be longer than zero
                  rule: duration(self) > duration('0s')
              tokenizer:
                description: >-
                  The model's `tokenizer.json`, which makes prompt lengths exact. Set exactly one
                  of `huggingFace` and `file`.
                properties:
                  file:
                    description: A file, gzipped or not.
                    properties:
                      configMap:
                        description: A key of a ConfigMap in this namespace.
                        properties:
                          key:
                            description: The key within it.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      path:
                        description: A local file, relative to the manifest. Only for `inferslo run`.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      pvc:
                        description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                        properties:
                          name:
                            description: The claim's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          path:
                            description: The file's path from the root of the volume.
                            maxLength: 1024
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: must not contain ..
                              rule: "!self.matches('(^|/)[.][.](/|$)')"
                        required:
                        - name
                        - path
                        type: object
                      url:
                        description: A file to download. Messages leave out its query, which may hold a signature.
                        maxLength: 4096
                        pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of configMap, pvc, url, path
                      rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                  huggingFace:
                    description: A repository on the Hugging Face hub.
                    properties:
                      endpoint:
                        description: "A mirror's URL. Default: `HF_ENDPOINT`, or else the public hub."
                        maxLength: 2048
                        pattern: ^https?://[^\s/?#@]+(/[^\s?#]*)?$
                        type: string
                      repo:
                        description: Such as `openai-community/gpt2`.
                        maxLength: 200
                        pattern: ^[a-zA-Z0-9][-\w.]*(/[a-zA-Z0-9][-\w.]*)?$
                        type: string
                      revision:
                        description: "A branch, tag or commit. Default: `main`."
                        maxLength: 200
                        pattern: ^[a-zA-Z0-9][-\w./]*$
                        type: string
                      tokenSecretRef:
                        description: The Secret that holds an access token. Outside a cluster, set `HF_TOKEN`.
                        properties:
                          key:
                            description: The key within it.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - repo
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of huggingFace, file
                  rule: "[has(self.huggingFace), has(self.file)].exists_one(present, present)"
              workload:
                description: The prompts. Set exactly one of `random`, `sharedPrefix`, `dataset` and `trace`.
                properties:
                  batch:
                    description: "How many prompts each request for embeddings carries. Default: 1."
                    maximum: 2048.0
                    minimum: 1.0
                    type: integer
                  dataset:
                    description: Prompts from a file.
                    properties:
                      columns:
                        description: >-
                          The file's own names for its fields. A dot leads into an object, as in
                          `stats.tokens_out`.
                        properties:
                          images:
                            description: An image, or a list of them.
                            maxLength: 256
                            minLength: 1
                            type: string
                          inputTokens:
                            description: The length of the prompt.
                            maxLength: 256
                            minLength: 1
                            type: string
                          messages:
                            description: A list of messages.
                            maxLength: 256
                            minLength: 1
                            type: string
                          model:
                            description: The model that the request named.
                            maxLength: 256
                            minLength: 1
                            type: string
                          outputTokens:
                            description: The length of the reply.
                            maxLength: 256
                            minLength: 1
                            type: string
                          prompt:
                            description: The user's text.
                            maxLength: 256
                            minLength: 1
                            type: string
                          reply:
                            description: The text of the reply.
                            maxLength: 256
                            minLength: 1
                            type: string
                          session:
                            description: The conversation. Its requests then wait for each other's replies.
                            maxLength: 256
                            minLength: 1
                            type: string
                          system:
                            description: The system message.
                            maxLength: 256
                            minLength: 1
                            type: string
                          timestamp:
                            description: When the request was sent.
                            maxLength: 256
                            minLength: 1
                            type: string
                          tools:
                            description: The tools that the model may call.
                            maxLength: 256
                            minLength: 1
                            type: string
                        type: object
                      file:
                        description: Where a file is. Set exactly one field.
                        properties:
                          configMap:
                            description: A key of a ConfigMap in this namespace.
                            properties:
                              key:
                                description: The key within it.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          path:
                            description: A local file, relative to the manifest. Only for `inferslo run`.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          pvc:
                            description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                            properties:
                              name:
                                description: The claim's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              path:
                                description: The file's path from the root of the volume.
                                maxLength: 1024
                                minLength: 1
                                type: string
                                x-kubernetes-validations:
                                - message: must not contain ..
                                  rule: "!self.matches('(^|/)[.][.](/|$)')"
                            required:
                            - name
                            - path
                            type: object
                          url:
                            description: A file to download. Messages leave out its query, which may hold a signature.
                            maxLength: 4096
                            pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of configMap, pvc, url, path
                          rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                      maxInputTokens:
                        description: Leaves out rows with a longer prompt.
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      maxOutputTokens:
                        description: >-
                          Leaves out rows with a longer reply. Where a row has none, the model may write
                          this much, or by default 1024.
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      minInputTokens:
                        description: Leaves out rows with a shorter prompt.
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      minOutputTokens:
                        description: Leaves out rows with a shorter reply.
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      outputTokens:
                        description: The length of a reply, in place of the rows' own.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      shuffle:
                        default: true
                        description: Whether rows are sent in shuffled order, or in the file's.
                        type: boolean
                    required:
                    - file
                    type: object
                    x-kubernetes-validations:
                    - message: minInputTokens must not be over maxInputTokens
                      rule: "!has(self.minInputTokens) || !has(self.maxInputTokens) || self.minInputTokens <= self.maxInputTokens"
                    - message: minOutputTokens must not be over maxOutputTokens
                      rule: "!has(self.minOutputTokens) || !has(self.maxOutputTokens) || self.minOutputTokens <= self.maxOutputTokens"
                    - message: >-
                        outputTokens has a min and max of its own, so leave out minOutputTokens and
                        maxOutputTokens
                      rule: "!has(self.outputTokens) || !(has(self.minOutputTokens) || has(self.maxOutputTokens))"
                  images:
                    description: Images to add to each question. No two have the same pixels.
                    properties:
                      count:
                        default: 1
                        description: How many.
                        maximum: 64.0
                        minimum: 1.0
                        type: integer
                      height:
                        description: In pixels.
                        maximum: 4096.0
                        minimum: 1.0
                        type: integer
                      width:
                        description: In pixels.
                        maximum: 4096.0
                        minimum: 1.0
                        type: integer
                    required:
                    - height
                    - width
                    type: object
                  random:
                    description: Prompts with nothing in common.
                    properties:
                      inputTokens:
                        description: The length of a prompt.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      outputTokens:
                        description: The length of a reply. Required, except for embeddings.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                    required:
                    - inputTokens
                    type: object
                  seed:
                    description: "Pins prompts and schedule. A repeated run then hits the server's prefix cache. Default: fresh for each run."
                    maximum: 9007199254740991.0
                    minimum: 0.0
                    type: integer
                  sharedPrefix:
                    description: Prompts that start with one of a few prefixes, as under a system prompt.
                    properties:
                      groups:
                        description: How many different prefixes there are. They get equal shares, in shuffled order.
                        maximum: 100000.0
                        minimum: 1.0
                        type: integer
                      outputTokens:
                        description: The length of a reply. Required, except for embeddings.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      prefixTokens:
                        description: The length of a prefix, drawn once for each group.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      questionTokens:
                        description: The length of the fresh text after the prefix.
                        properties:
                          distribution:
                            description: "Default: `Normal`."
                            enum:
                            - Normal
                            - LogNormal
                            - Uniform
                            type: string
                          max:
                            description: The longest length.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          mean:
                            description: The mean of the lengths, before they are cut off.
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          min:
                            description: "The shortest length. Default: 1."
                            maximum: 2000000.0
                            minimum: 1.0
                            type: integer
                          stdDev:
                            default: 0.0
                            description: Their standard deviation. At 0, every length is `mean`.
                            maximum: 2000000.0
                            minimum: 0.0
                            type: number
                        type: object
                        x-kubernetes-validations:
                        - message: min must not be over max
                          rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                        - message: mean must lie between min and max
                          rule: "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))"
                        - message: mean is required
                          rule: has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')
                        - message: Uniform takes min and max, and no mean or stdDev
                          rule: "!has(self.distribution) || self.distribution != 'Uniform' || (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)"
                      thinkTime:
                        description: "The least time between a reply and the next question of its session. Default: none."
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                      turns:
                        description: "How many questions a session asks. Each carries the earlier ones and their replies. Default: 1."
                        maximum: 1000.0
                        minimum: 1.0
                        type: integer
                    required:
                    - groups
                    - prefixTokens
                    - questionTokens
                    type: object
                    x-kubernetes-validations:
                    - message: thinkTime applies only to turns over 1
                      rule: "!has(self.thinkTime) || (has(self.turns) && self.turns > 1)"
                  trace:
                    description: Recorded traffic. It is its own schedule, so `load` takes no stages.
                    properties:
                      blockTokens:
                        description: "The tokens that each of the `hash_ids` stands for. Default: 512, 16 for Bailian, and the file's own for Weka."
                        maximum: 2000000.0
                        minimum: 1.0
                        type: integer
                      columns:
                        description: >-
                          The file's own names for its fields. A dot leads into an object, as in
                          `stats.tokens_out`.
                        properties:
                          images:
                            description: An image, or a list of them.
                            maxLength: 256
                            minLength: 1
                            type: string
                          inputTokens:
                            description: The length of the prompt.
                            maxLength: 256
                            minLength: 1
                            type: string
                          messages:
                            description: A list of messages.
                            maxLength: 256
                            minLength: 1
                            type: string
                          model:
                            description: The model that the request named.
                            maxLength: 256
                            minLength: 1
                            type: string
                          outputTokens:
                            description: The length of the reply.
                            maxLength: 256
                            minLength: 1
                            type: string
                          prompt:
                            description: The user's text.
                            maxLength: 256
                            minLength: 1
                            type: string
                          reply:
                            description: The text of the reply.
                            maxLength: 256
                            minLength: 1
                            type: string
                          session:
                            description: The conversation. Its requests then wait for each other's replies.
                            maxLength: 256
                            minLength: 1
                            type: string
                          system:
                            description: The system message.
                            maxLength: 256
                            minLength: 1
                            type: string
                          timestamp:
                            description: When the request was sent.
                            maxLength: 256
                            minLength: 1
                            type: string
                          tools:
                            description: The tools that the model may call.
                            maxLength: 256
                            minLength: 1
                            type: string
                        type: object
                      concurrency:
                        description: How many conversations run at a time, in place of their recorded starts.
                        maximum: 100000.0
                        minimum: 1.0
                        type: integer
                      conversations:
                        description: "How many conversations to replay, from the earliest. Default: all."
                        maximum: 1000000000.0
                        minimum: 1.0
                        type: integer
                      file:
                        description: Where a file is. Set exactly one field.
                        properties:
                          configMap:
                            description: A key of a ConfigMap in this namespace.
                            properties:
                              key:
                                description: The key within it.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          path:
                            description: A local file, relative to the manifest. Only for `inferslo run`.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          pvc:
                            description: A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
                            properties:
                              name:
                                description: The claim's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              path:
                                description: The file's path from the root of the volume.
                                maxLength: 1024
                                minLength: 1
                                type: string
                                x-kubernetes-validations:
                                - message: must not contain ..
                                  rule: "!self.matches('(^|/)[.][.](/|$)')"
                            required:
                            - name
                            - path
                            type: object
                          url:
                            description: A file to download. Messages leave out its query, which may hold a signature.
                            maxLength: 4096
                            pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of configMap, pvc, url, path
                          rule: "[has(self.configMap), has(self.pvc), has(self.url), has(self.path)].exists_one(present, present)"
                      maxPause:
                        description: "The longest pause between a reply and the next turn, before `speed` applies. Default: as recorded."
                        maxLength: 32
                        pattern: >-
                          ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                        type: string
                      speed:
                        description: "How many times faster than recorded to replay it. Default: 1."
                        maximum: 1000000.0
                        minimum: 0.001
                        type: number
                        x-kubernetes-validations:
                        - message: must be at least 0.001
                          rule: double(self) >= 0.001
                      timeUnit:
                        description: "The unit of times that are plain numbers. Default: `ms` for Mooncake and `s` for Bailian and BurstGPT."
                        enum:
                        - s
                        - ms
                        - us
                        - null
                        type: string
                      window:
                        description: "The part to replay. Default: all."
                        properties:
                          end:
                            description: Rows from this time on are not.
                            maxLength: 32
                            pattern: >-
                              ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                            type: string
                          start:
                            description: Rows from this time on are replayed.
                            maxLength: 32
                            pattern: >-
                              ^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: start must be before end
                          rule: "!has(self.start) || !has(self.end) || duration(self.start) < duration(self.end)"
                    required:
                    - file
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of random, sharedPrefix, dataset, trace
                  rule: "[has(self.random), has(self.sharedPrefix), has(self.dataset), has(self.trace)].exists_one(present, present)"
            required:
            - candidates
            - deployment
            - load
            - slo
            - workload
            type: object
            x-kubernetes-validations:
            - message: slo needs ttft and tpot, between which batching trades
              rule: has(self.slo.ttft) && has(self.slo.tpot)
            - message: workload needs outputTokens, and takes no batch
              rule: "!has(self.workload.batch) && (!has(self.workload.random) || has(self.workload.random.outputTokens)) && (!has(self.workload.sharedPrefix) || has(self.workload.sharedPrefix.outputTokens))"
            - message: "workload.images needs chat: true"
              rule: "!has(self.workload.images) || (has(self.chat) && self.chat)"
            - message: a study needs a rate, so workload.trace cannot be used
              rule: "!has(self.workload.trace)"
          status:
            default:
              observedGeneration: -1
            description: >-
              The state of the latest study. An effect is a gain in good requests, as a
              fraction of those offered.
            properties:
              completedAt:
                description: When it ended.
                format: date-time
                type: string
              conditions:
                description: "`Complete` and `Saved`; `Ready`, `Reconciling` and `Stalled` for GitOps tools."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              engine:
                description: >-
                  How well the engine fitted the trials at the latest choice, or why it was left
                  out.
                type: string
              message:
                description: What it is doing, or what it found.
                type: string
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  resource.
                type: integer
              recommendation:
                description: >-
                  The best setting that was measured, or the current one if no other beat it by
                  the margin.
                properties:
                  confident:
                    description: Whether the study expects no candidate to be better by the margin.
                    type: boolean
                  effect:
                    description: >-
                      Its measured effect against the current setting. Absent if that could not be
                      measured.
                    type: number
                  maxNumBatchedTokens:
                    description: >-
                      For `--max-num-batched-tokens`. Absent (0 in Rust) if it is neither tuned nor
                      known.
                    minimum: 0.0
                    type: integer
                  maxNumSeqs:
                    description: For `--max-num-seqs`. Absent (0 in Rust) if it is neither tuned nor known.
                    minimum: 0.0
                    type: integer
                  patch:
                    description: >-
                      A JSON patch for the Deployment. Absent if nothing is to change, or if it would
                      repeat a script, which may hold a key.
                    type: string
                  trial:
                    description: The number, from 1, of the trial that measured it.
                    minimum: 0.0
                    type: integer
                required:
                - confident
                - trial
                type: object
              seed:
                description: The seed of every trial's prompts and schedule.
                minimum: 0.0
                type: integer
              specHash:
                description: A hash of what this study measures.
                type: string
              study:
                description: How many studies have been asked for, this one included.
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              templateHash:
                description: A hash of the pod template that is copied.
                type: string
              trials:
                description: In order. The first is of the current setting.
                items:
                  description: One setting, on one copy.
                  properties:
                    against:
                      description: >-
                        The number, from 1, of the best trial when this one was chosen. Its effects are
                        against that.
                      minimum: 0.0
                      type: integer
                    chosenBy:
                      description: >-
                        What chose a trial's setting. Absent for the current setting, and for a second
                        try.
                      enum:
                      - Engine
                      - Advisor
                      - null
                      type: string
                    goodFraction:
                      description: >-
                        The requests that had ended well when the schedule did, as a fraction of those
                        offered.
                      type: number
                    maxNumBatchedTokens:
                      description: The most tokens in a step. Absent (0 in Rust) if it is neither tuned nor known.
                      minimum: 0.0
                      type: integer
                    maxNumSeqs:
                      description: >-
                        The most requests in a batch. Absent (0 in Rust) if it is neither tuned nor
                        known.
                      minimum: 0.0
                      type: integer
                    measuredEffect:
                      description: The effect that it had.
                      type: number
                    message:
                      description: What it waits for, or why it has no measurement.
                      type: string
                    outcome:
                      description: A run's verdict.
                      enum:
                      - SloMet
                      - Measured
                      - SloMissed
                      - Inconclusive
                      - Aborted
                      - Regressed
                      - null
                      type: string
                    outcomeValues:
                      additionalProperties:
                        type: number
                      description: As in a BenchmarkRun's stage.
                      type: object
                    predictedEffect:
                      description: >-
                        What the engine or the advisor expected. Absent while the advisor had too few
                        trials to learn from.
                      properties:
                        lower:
                          description: >-
                            The mean less `z` standard deviations, and less the engine's doubt of what no
                            trial showed.
                          type: number
                        mean:
                          description: Over the engine's simulations, or the advisor's ensemble.
                          type: number
                        upper:
                          description: The mean plus the same.
                          type: number
                      required:
                      - lower
                      - mean
                      - upper
                      type: object
                    server:
                      description: >-
                        What the servers' own metrics showed during a stage, whoever sent the requests.
                        Absent unless every pod's were read.
                      properties:
                        cacheHitPercent:
                          description: The prompt tokens that came from the prefix cache.
                          type: number
                        kvUsageMaxPercent:
                          description: The most use that was seen of any pod's KV cache.
                          type: number
                        kvUsageMeanPercent:
                          description: The use of a pod's KV cache, on average.
                          type: number
                        pods:
                          description: How many were read.
                          minimum: 0.0
                          type: integer
                        preemptions:
                          description: The requests that were put back in a queue for lack of KV cache.
                          minimum: 0.0
                          type: integer
                        runningMean:
                          description: The requests in a pod's batch, on average.
                          type: number
                        waitingMax:
                          description: The most that were seen in any pod's queue.
                          minimum: 0.0
                          type: integer
                        waitingMean:
                          description: The requests in a pod's queue, on average.
                          type: number
                      required:
                      - kvUsageMaxPercent
                      - kvUsageMeanPercent
                      - pods
                      - runningMean
                      - waitingMax
                      - waitingMean
                      type: object
                    since:
                      description: When it entered that state.
                      format: date-time
                      type: string
                    state:
                      description: "`Failed` is the server's doing, and `Inconclusive` that of the cluster or the load pod."
                      enum:
                      - Pending
                      - Starting
                      - Running
                      - Measured
                      - Failed
                      - Inconclusive
                      type: string
                    summary:
                      description: The figures of a set of requests.
                      properties:
                        attainmentInterval:
                          description: The 95% interval of the attainment.
                          properties:
                            high:
                              description: The upper end, in percent.
                              type: number
                            low:
                              description: The lower end, in percent.
                              type: number
                          required:
                          - high
                          - low
                          type: object
                        attainmentPercent:
                          description: Good requests as a percentage of those sent, rounded down.
                          type: number
                        e2eMs:
                          description: Time to the end of the reply.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        failures:
                          additionalProperties:
                            minimum: 0.0
                            type: integer
                          description: Failed requests by class.
                          type: object
                        goodput:
                          description: Good requests, per second.
                          properties:
                            outputTokensPerSecond:
                              description: Output tokens alone.
                              type: number
                            requestsPerSecond:
                              description: Requests.
                              type: number
                            tokensPerSecond:
                              description: Input and output tokens together.
                              type: number
                          required:
                          - requestsPerSecond
                          type: object
                        intervals:
                          additionalProperties:
                            description: Where a figure's true value lies, in that figure's unit.
                            properties:
                              high:
                                description: The upper end. Absent if there were too few requests to give one.
                                type: number
                              low:
                                description: The lower end.
                                type: number
                            required:
                            - low
                            type: object
                          description: >-
                            The 95% intervals of `goodput`, in requests a second, and of percentiles such
                            as `ttftP95`, in milliseconds.
                          type: object
                        itlMs:
                          description: Each gap between token events.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        limits:
                          additionalProperties:
                            description: How requests fared against one limit.
                            properties:
                              attainmentPercent:
                                description: The first, as a percentage of both.
                                type: number
                              met:
                                description: The requests that met it.
                                minimum: 0.0
                                type: integer
                              missed:
                                description: The others, with those that failed.
                                minimum: 0.0
                                type: integer
                            required:
                            - attainmentPercent
                            - met
                            - missed
                            type: object
                          description: >-
                            Attainment of `ttft`, `tpot` and `e2e`, each on its own. A failed request
                            misses them all.
                          type: object
                        ntpotMs:
                          description: A request's whole time, divided by its output tokens.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        readLagMs:
                          description: >-
                            How late the client may have been in reading replies. The latencies above
                            include it.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        requests:
                          description: How many requests there were.
                          properties:
                            failed:
                              description: The others.
                              minimum: 0.0
                              type: integer
                            good:
                              description: Those that succeeded within every limit of their model.
                              minimum: 0.0
                              type: integer
                            hungUp:
                              description: >-
                                Those of the callers that `load.hangUp` chose. No other count, latency or total
                                has them.
                              minimum: 0.0
                              type: integer
                            sent:
                              description: Those that were due, with any that were skipped, and without those of `hungUp`.
                              minimum: 0.0
                              type: integer
                            short:
                              description: Those that succeeded with fewer tokens than the server was told to make.
                              minimum: 0.0
                              type: integer
                            succeeded:
                              description: Those that got a whole reply.
                              minimum: 0.0
                              type: integer
                            unproven:
                              description: >-
                                Those that are not good only because their stream did not prove that they met a
                                limit.
                              minimum: 0.0
                              type: integer
                          required:
                          - failed
                          - good
                          - sent
                          - succeeded
                          type: object
                        sendLagMs:
                          description: How late requests were sent.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        throughput:
                          description: Successful requests, per second.
                          properties:
                            outputTokensPerSecond:
                              description: Output tokens alone.
                              type: number
                            requestsPerSecond:
                              description: Requests.
                              type: number
                            tokensPerSecond:
                              description: Input and output tokens together.
                              type: number
                          required:
                          - requestsPerSecond
                          type: object
                        tokens:
                          description: The tokens of successful requests.
                          properties:
                            askedInput:
                              description: The input tokens that the workload asked for.
                              minimum: 0.0
                              type: integer
                            askedOutput:
                              description: The output tokens that the workload asked for.
                              minimum: 0.0
                              type: integer
                            cached:
                              description: The input tokens that the server said it had cached.
                              minimum: 0.0
                              type: integer
                            cachedPercent:
                              description: Those, as a percentage of the input.
                              type: number
                            countedBy:
                              additionalProperties:
                                minimum: 0.0
                                type: integer
                              description: >-
                                How many replies were counted by the server's `usage`, by the `tokenizer`, and
                                by their `events`.
                              type: object
                            input:
                              description: Absent unless the server or a tokenizer counted every prompt.
                              minimum: 0.0
                              type: integer
                            output:
                              description: Absent if an unstreamed reply was counted by neither.
                              minimum: 0.0
                              type: integer
                          required:
                          - countedBy
                          type: object
                        tpotMs:
                          description: A request's mean time for each token after the first.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        ttftMs:
                          description: Time to the first token.
                          properties:
                            max:
                              description: The longest, in milliseconds.
                              type: number
                            mean:
                              description: The mean, in milliseconds.
                              type: number
                            p50:
                              description: The median, in milliseconds.
                              type: number
                            p90:
                              description: The 90th percentile, in milliseconds.
                              type: number
                            p95:
                              description: The 95th percentile, in milliseconds.
                              type: number
                            p99:
                              description: The 99th percentile, in milliseconds.
                              type: number
                          required:
                          - max
                          - mean
                          - p50
                          - p90
                          - p95
                          - p99
                          type: object
                        unseen:
                          additionalProperties:
                            minimum: 0.0
                            type: integer
                          description: >-
                            Replies whose stream hid their TTFT or TPOT, by cause. The latencies below
                            leave those figures out.
                          type: object
                      required:
                      - requests
                      type: object
                    telemetry:
                      additionalProperties:
                        type: number
                      description: As in a BenchmarkRun's stage.
                      type: object
                  required:
                  - state
                  type: object
                type: array
            type: object
        required:
        - spec
        title: TuningStudy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
