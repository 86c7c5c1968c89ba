//! The background processes that refresh streams: one launcher, and a worker for each database that needs one.

mod launcher;
mod worker;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use windrow_core::Error;

use crate::settings::REFRESH_IN_BACKGROUND;
use crate::sys::board::Board;
use crate::sys::databases;
use crate::sys::worker::Kind;

const LAUNCHER: Kind = Kind {
    name: c"windrow launcher",
    function: c"_wr_launcher",
    restarts: true,
};
const WORKER: Kind = Kind {
    name: c"windrow worker",
    function: c"_wr_worker",
    restarts: false,
};

/// Every process inherits it from the server.
static IS_PRELOADED: AtomicBool = AtomicBool::new(false);

/// Is called when the library is loaded.
pub fn register() {
    IS_PRELOADED.store(LAUNCHER.register(), Relaxed);
}

/// Has this database served once the transaction has committed. Gives what the user must do for that to
/// work, or to last.
pub fn request() -> Option<Error> {
    if !REFRESH_IN_BACKGROUND.get() || databases::is_standby() {
        return None;
    }
    let board = Board::get();
    board.add_at_commit();
    if board.launcher().is_none() && !LAUNCHER.start() {
        return Some(no_slot());
    }
    (!IS_PRELOADED.load(Relaxed)).then(|| {
        Error::invalid("it refreshes by itself only until the server stops")
            .with_hint("To make that last, add windrow to shared_preload_libraries.")
    })
}

fn no_slot() -> Error {
    Error::invalid(
        "no slot is free for a background worker of Windrow's, so scheduled refreshes wait",
    )
    .with_hint("Raise max_worker_processes, or call wr_refresh_due() on a schedule of your own.")
}
