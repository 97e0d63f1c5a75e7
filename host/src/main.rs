fn main() -> std::process::ExitCode {
    brant_cli::main()
}
