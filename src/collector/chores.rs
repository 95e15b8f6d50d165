//! A cycle's work other than marking, in pieces that each take well under a millisecond.

use crate::heap::Region;
use crate::object::{Address, ObjectRef, Span};
use crate::os::sync::Held;
use crate::trace::Progress;
use std::sync::Mutex;

pub enum Chore {
    ClearWeak {
        holders: Vec<ObjectRef>,
        includes_ephemerons: bool,
    },
    /// Objects that wait for their finalizers are roots, and there may be millions.
    GreyQueued(Region),
    ScanFibers(Vec<Address>),
    FindFinalizable(Region),
    Release(Region),
    /// `rearm` as for `Heap::sweep`.
    Sweep {
        regions: Vec<Region>,
        rearm: bool,
    },
    Rearm(Span),
    Rebuild(Region),
    Copy(Region),
    Update(Region),
}

#[derive(Default)]
struct List {
    todo: Vec<Chore>,
    in_hand: usize,
}

#[derive(Default)]
pub struct Chores(Mutex<List>);

impl Chores {
    pub fn add(&self, chores: impl IntoIterator<Item = Chore>) {
        self.0.lock().held().todo.extend(chores);
    }

    pub fn clear(&self) {
        self.0.lock().held().todo.clear();
    }

    pub fn left(&self) -> usize {
        let list = self.0.lock().held();
        list.todo.len() + list.in_hand
    }

    pub fn are_done(&self) -> bool {
        self.left() == 0
    }

    pub fn do_one(&self, perform: impl FnOnce(Chore)) -> Progress {
        let mut list = self.0.lock().held();
        let Some(chore) = list.todo.pop() else {
            return if list.in_hand == 0 { Progress::Done } else { Progress::Blocked };
        };
        list.in_hand += 1;
        drop(list);
        perform(chore);
        self.0.lock().held().in_hand -= 1;
        Progress::Worked
    }
}
