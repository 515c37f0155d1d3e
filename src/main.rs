fn main() -> std::process::ExitCode {
    inferslo::main()
}
