//! Gives each scheduled stream of one database its turn, in a transaction of its own.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use pgrx::pg_sys::Oid;
use windrow_core::{Result, Value};

use crate::settings::REFRESH_IN_BACKGROUND;
use crate::sys::board::Board;
use crate::sys::spi::{Statement, connected};
use crate::sys::worker::Life;
use crate::sys::{error, guc};

crate::export_worker!(_wr_worker);

const BETWEEN_LISTINGS: Duration = Duration::from_secs(1);
/// After so long it gives up its slot, if another database is waiting for one.
const SHORTEST_STAY: Duration = Duration::from_secs(1);

/// A function of the extension's, if that is there and has it. Anyone might make another of the same name.
const FUNCTION: &str = "SELECT format('%s.%I', pronamespace::regnamespace, proname) FROM pg_proc p \
    JOIN pg_depend ON classid = p.tableoid AND objid = p.oid AND deptype = 'e' \
    JOIN pg_extension e ON refclassid = e.tableoid AND refobjid = e.oid \
    WHERE extname = 'windrow' AND proname = $1::text::name";

struct Stream {
    /// Its name and its `refresh_every`. A change of either starts it afresh.
    listed: Vec<Value>,
    next_turn: Instant,
}

fn _wr_worker(life: &Life, database: Oid) {
    let (board, started) = (Board::get(), Instant::now());
    let launcher = board.launcher();
    life.set(guc::SYSTEM_PATH.0, guc::SYSTEM_PATH.1);
    life.set(c"default_transaction_isolation", c"read committed");
    // A stream that somebody holds must not hold up the others.
    life.set(c"lock_timeout", c"250ms");
    let (mut streams, mut next_listing) = (Vec::<Stream>::new(), started);
    loop {
        if next_listing <= Instant::now() {
            let mut listed = list(life);
            if listed.as_ref().is_ok_and(Vec::is_empty) {
                // A stream that is created after the second look puts the database back.
                board.remove(database);
                listed = list(life);
            }
            if let Ok(listed) = listed {
                streams = listed
                    .into_iter()
                    .map(|listed| carried_over(&streams, listed))
                    .collect();
                if streams.is_empty() {
                    return;
                }
            }
            board.add(database);
            next_listing = Instant::now() + BETWEEN_LISTINGS;
        }
        for stream in streams
            .iter_mut()
            .filter(|stream| stream.next_turn <= Instant::now())
        {
            let pause = match call(life, "_wr_tick", &stream.listed[..1]).as_deref() {
                Ok([row]) if let Value::Int(micros @ 0..) = row[0] => {
                    Duration::from_micros(micros as u64)
                }
                _ => BETWEEN_LISTINGS,
            };
            stream.next_turn = Instant::now() + pause;
        }
        let makes_way = board.is_crowded.load(SeqCst) && started.elapsed() >= SHORTEST_STAY;
        // A new launcher starts its own workers.
        if makes_way || board.launcher() != launcher {
            return;
        }
        let next = streams
            .iter()
            .map(|stream| stream.next_turn)
            .fold(next_listing, Instant::min);
        life.sleep(next.saturating_duration_since(Instant::now()));
    }
}

fn list(life: &Life) -> Result<Vec<Vec<Value>>> {
    match REFRESH_IN_BACKGROUND.get() {
        true => call(life, "_wr_scheduled", &[]),
        false => Ok(Vec::new()),
    }
}

fn carried_over(known: &[Stream], listed: Vec<Value>) -> Stream {
    let same = known.iter().find(|stream| stream.listed == listed);
    let next_turn = same.map_or_else(Instant::now, |stream| stream.next_turn);
    Stream { listed, next_turn }
}

/// The rows of one of the extension's functions, which takes text or nothing. A failure is logged.
fn call(life: &Life, function: &str, arguments: &[Value]) -> Result<Vec<Vec<Value>>> {
    let rows = |sql: &str, parameters: &[Value]| {
        Result::<_>::Ok(
            Statement::prepare(sql, !parameters.is_empty())?
                .execute(parameters, None)?
                .rows,
        )
    };
    let run = || match rows(FUNCTION, &[function.into()])?.first() {
        Some(found) => {
            let list = if arguments.is_empty() { "" } else { "$1::text" };
            rows(&format!("SELECT * FROM {}({list})", found[0]), arguments)
        }
        None => Ok(Vec::new()),
    };
    let outcome = life.transaction(c"refreshing scheduled streams", || connected(run));
    outcome.inspect_err(|failure| error::warn(&failure.clone().within("Windrow's worker")))
}
