//! Those who hear of a command after it has run: the slow log, monitors and tracking.

use super::{Args, Call, Registered, flags};

impl Call<'_> {
    /// `repeated` is for a command that had blocked.
    #[inline(always)]
    pub(super) fn observe(
        &mut self,
        command: &Registered,
        args: Args<'_>,
        nanos: u64,
        repeated: bool,
    ) {
        // A negative threshold becomes one that is never reached.
        let slow = nanos / 1000 >= self.server.config.slowlog_log_slower_than as u64;
        // `|` makes this one branch for all three.
        if slow | self.client.tracks | !self.server.monitors.is_empty() {
            self.tell_observers(command, args, slow.then_some(nanos), repeated);
        }
    }

    #[inline(never)]
    fn tell_observers(
        &mut self,
        command: &Registered,
        args: Args<'_>,
        slow_nanos: Option<u64>,
        repeated: bool,
    ) {
        let spec = &command.spec;
        if let Some(nanos) = slow_nanos
            && !self.waiting
            && !spec.has(flags::SKIP_SLOWLOG)
            && self.server.loading.is_none()
        {
            self.log_slow(spec, *args, nanos);
        }
        if !repeated && !spec.has(flags::SKIP_MONITOR | flags::ADMIN) {
            self.show_to_monitors(*args);
        }
        if self.client.tracks {
            self.track(command, *args);
        }
    }
}
