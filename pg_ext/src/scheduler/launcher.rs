//! Keeps a worker running in each database that has scheduled streams, and out of the way of `DROP DATABASE`.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use pgrx::pg_sys::Oid;

use super::{IS_PRELOADED, WORKER, no_slot};
use crate::sys::board::Board;
use crate::sys::worker::{Handle, Life};
use crate::sys::{databases, error};

crate::export_worker!(_wr_launcher);

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
/// A worker that fails at once must not be started in a tight loop.
const BETWEEN_STARTS: Duration = Duration::from_secs(1);
/// A restore or a copy brings streams of which nobody tells, so now and then every database is tried.
const BETWEEN_ROUNDS: Duration = Duration::from_secs(60);
/// How long databases wait for a slot before the log says so. It says so again after each round's time.
const PATIENCE: Duration = Duration::from_secs(3);

struct Launcher<'a> {
    life: &'a Life,
    board: &'a Board,
    /// The latest worker of each database, and when it was started.
    workers: HashMap<Oid, (Handle, Instant)>,
    waiting: VecDeque<Oid>,
}

fn _wr_launcher(life: &Life, _: Oid) {
    let board = Board::get();
    if !board.become_launcher() {
        return;
    }
    let (workers, waiting) = Default::default();
    let mut launcher = Launcher {
        life,
        board,
        workers,
        waiting,
    };
    let (mut next_round, mut next_complaint) = (Some(Instant::now()), None);
    loop {
        let now = Instant::now();
        let is_round = next_round.take_if(|at| *at <= now).is_some();
        if is_round && IS_PRELOADED.load(Relaxed) {
            next_round = Some(now + BETWEEN_ROUNDS);
        }
        let is_crowded = !launcher.look(is_round);
        board.is_crowded.store(is_crowded, SeqCst);
        next_complaint = match next_complaint {
            _ if !is_crowded => None,
            Some(at) if at <= now => {
                error::warn(&no_slot());
                Some(now + BETWEEN_ROUNDS)
            }
            at => at.or(Some(now + PATIENCE)),
        };
        if life.sleep(BETWEEN_LOOKS) {
            next_round = Some(now);
        }
    }
}

impl Launcher<'_> {
    /// Stops and starts workers, and says whether there were slots for all.
    fn look(&mut self, tries_all: bool) -> bool {
        self.workers.retain(|database, (worker, started)| {
            let has_ended = worker.has_ended();
            if !has_ended && databases::is_claimed(*database) {
                worker.terminate();
            }
            !has_ended || started.elapsed() < BETWEEN_STARTS
        });
        self.queue(self.board.databases());
        if self.waiting.is_empty() && !tries_all {
            return true;
        }
        let Ok(existing) = self
            .life
            .transaction(c"listing the databases", || Ok(databases::all()))
        else {
            return true;
        };
        if tries_all {
            self.queue(
                existing
                    .iter()
                    .filter(|(_, is_template)| !is_template)
                    .map(|(oid, _)| *oid),
            );
        }
        while let Some(&database) = self.waiting.front() {
            if existing.iter().all(|(other, _)| *other != database) {
                self.board.remove(database);
            } else if databases::is_claimed(database) {
                // It gets its turn when that is over.
                self.board.add(database);
            } else {
                let Some(worker) = self.life.start(&WORKER, database) else {
                    return false;
                };
                self.workers.insert(database, (worker, Instant::now()));
            }
            self.waiting.pop_front();
        }
        true
    }

    fn queue(&mut self, databases: impl IntoIterator<Item = Oid>) {
        for database in databases {
            if !self.workers.contains_key(&database) && !self.waiting.contains(&database) {
                self.waiting.push_back(database);
            }
        }
    }
}
