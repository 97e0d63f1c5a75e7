//! A set of system calls, as a program for seccomp.

use std::collections::BTreeMap;
use std::env::consts::ARCH;
use std::ffi::c_long;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

/// `fchmodat2`. Calls from this number on, x32's among them, look absent, so a new kernel opens no new way out.
const FIRST_UNKNOWN_CALL: u32 = 452;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// For each call, the cases in which it belongs to the set; with none, it always does.
#[derive(Default)]
pub struct Cases(BTreeMap<i64, Vec<SeccompRule>>);

impl Cases {
    pub fn of(calls: &[c_long]) -> Self {
        Self(calls.iter().map(|call| (*call as _, Vec::new())).collect())
    }

    pub fn always(&mut self, call: c_long) {
        self.0.insert(call as _, Vec::new());
    }

    /// Adds `call` when all of `conditions` hold, each about one of its `int` arguments.
    pub fn when(&mut self, call: c_long, conditions: &[(u8, SeccompCmpOp, i32)]) -> Outcome {
        let conditions = conditions.iter().cloned().map(|(argument, operator, value)| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, operator, value.cast_unsigned().into())
        });
        self.add(call, conditions.collect::<Result<_, _>>()?)
    }

    /// Adds `call` when an argument of its, a pointer, is not null.
    pub fn when_given(&mut self, call: c_long, argument: u8) -> Outcome {
        self.add(call, vec![SeccompCondition::new(argument, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?])
    }

    /// From now on these calls do nothing and give `errno`, which with 0 is success.
    pub fn fail_with(self, errno: i32) -> Outcome {
        Ok(seccompiler::apply_filter(&self.program(SeccompAction::Errno(errno.cast_unsigned()))?)?)
    }

    /// A program that hands these calls to a supervisor.
    pub fn handing_over(self) -> Outcome<BpfProgram> {
        // seccompiler does not know that action, so another stands for it.
        let mut program = self.program(SeccompAction::Log)?;
        for instruction in &mut program {
            if u32::from(instruction.code) == libc::BPF_RET | libc::BPF_K && instruction.k == libc::SECCOMP_RET_LOG {
                instruction.k = libc::SECCOMP_RET_USER_NOTIF;
            }
        }
        Ok(program)
    }

    fn add(&mut self, call: c_long, conditions: Vec<SeccompCondition>) -> Outcome {
        self.0.entry(call as _).or_default().push(SeccompRule::new(conditions)?);
        Ok(())
    }

    fn program(self, action: SeccompAction) -> Outcome<BpfProgram> {
        let rules: BpfProgram =
            SeccompFilter::new(self.0, SeccompAction::Allow, action, ARCH.try_into()?)?.try_into()?;
        Ok([unknown_calls().as_slice(), &rules].concat())
    }
}

/// seccompiler cannot compare a call's number with a bound.
fn unknown_calls() -> [sock_filter; 3] {
    let instruction = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, FIRST_UNKNOWN_CALL, 1),
        instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned(), 0),
    ]
}
