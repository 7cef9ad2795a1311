//! The `partwise` binary.

fn main() -> std::process::ExitCode {
    partwise::main()
}
