//! The `zedline` program.

#[global_allocator]
static ALLOCATOR: zedline::memory::CountingAllocator = zedline::memory::CountingAllocator;

fn main() -> std::process::ExitCode {
    zedline::cli::main()
}
