//! Makes system calls fail for the servers that a test starts.

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

/// Runs `test` on a thread whose children get `errno` from these system calls.
pub fn with_calls_failing(calls: &[i64], errno: i32, test: impl FnOnce() + Send + 'static) {
    let filter = SeccompFilter::new(
        calls.iter().map(|&call| (call, Vec::new())).collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(errno as u32),
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let program = BpfProgram::try_from(filter.unwrap()).unwrap();
    let filtered = std::thread::spawn(move || {
        seccompiler::apply_filter(&program).unwrap();
        test();
    });
    filtered.join().unwrap();
}
