//! How the tree refers to a member that the table owns.

use std::mem::ManuallyDrop;
use std::ptr;

use crate::sys::memory::prefetch;
use crate::types::Member;
use crate::types::table::Item;
use crate::types::thin::Thin;

const SCORE_SIZE: usize = size_of::<f64>();

/// A member whose extra bytes are its score.
pub type ScoredMember = Member<SCORE_SIZE>;

/// Two handles are equal if they refer to the same member, which takes no look at it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle(Thin);

impl Handle {
    /// # Safety
    /// Once the member is dropped or relocated, no name may be read through this handle or a copy of it.
    #[inline]
    pub unsafe fn new(member: &ScoredMember) -> Self {
        Self(member.0)
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        let member = ManuallyDrop::new(Member::<SCORE_SIZE>(self.0));
        // SAFETY: the name is in the member's block, which is alive by the promise made to `new`.
        unsafe { &*ptr::from_ref(member.key()) }
    }

    /// Starts loading as much as a name of ordinary length takes.
    #[inline]
    pub fn prefetch(self) {
        let name = self.0.get().as_ptr().wrapping_add(SCORE_SIZE);
        prefetch(name);
        prefetch(name.wrapping_add(16));
    }
}
