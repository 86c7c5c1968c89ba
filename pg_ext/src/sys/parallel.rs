//! Parallel workers for a view, started as those of a parallel query or an index build are.
//!
//! PostgreSQL gives them the leader's snapshot, role, settings and locks, raises their errors in the
//! leader, and ends them when the leader's transaction or subtransaction fails.

use std::ffi::c_int;
use std::ptr::{copy_nonoverlapping, null_mut};

use pgrx::PgSqlErrorCode;
use pgrx::pg_sys::{self, Oid, shm_mq_result};
use windrow_core::codec::Reader;
use windrow_core::host::{Chunks, LEADER, Owners, RunningWorkers, Share};
use windrow_core::{Error, ErrorKind, Result};

use super::call::{Call, Output};
use super::datum::foreign;
use super::error;

const QUEUE_BYTES: usize = 1 << 18;
/// The keys of the three pieces of shared memory.
const HEADER: u64 = 0;
const JOB: u64 = 1;
const QUEUES: u64 = 2;

#[repr(C)]
struct Header {
    /// The function that the leader is in.
    function: Oid,
    job_bytes: usize,
    owners: Owners,
}

/// Exports `fn(&Call, &[u8], Share, Chunks) -> Result<()>` as the workers' main function.
#[macro_export]
macro_rules! export_assistant {
    ($name:ident) => {
        #[allow(unsafe_code)]
        const _: () = {
            use pgrx::pg_sys::{dsm_segment, shm_toc};

            #[unsafe(export_name = "windrow_assist")]
            unsafe extern "C-unwind" fn entry(segment: *mut dsm_segment, contents: *mut shm_toc) {
                // SAFETY: PostgreSQL calls this in a worker of `with_workers`, and nothing here is dropped.
                unsafe { $crate::sys::parallel::assist(segment, contents, $name) }
            }
        };
    };
}

/// Whether this process may start workers at all.
pub fn is_allowed() -> bool {
    // SAFETY: these only read variables.
    unsafe {
        pg_sys::IsUnderPostmaster
            && pg_sys::max_parallel_workers_per_gather > 0
            && !pg_sys::IsInParallelMode()
    }
}

pub fn leader_takes_part() -> bool {
    // SAFETY: it only reads a variable.
    unsafe { pg_sys::parallel_leader_participation }
}

struct Launched {
    context: *mut pg_sys::ParallelContext,
    header: *const Header,
    /// One from each worker.
    queues: Vec<*mut pg_sys::shm_mq_handle>,
}

/// Runs `lead` with up to so many workers, which see the active snapshot.
pub fn with_workers(
    call: &Call,
    count: usize,
    job: &[u8],
    lead: &mut dyn FnMut(Option<&mut dyn RunningWorkers>) -> Result<()>,
) -> Result<()> {
    // SAFETY: the mode and the context are ended here, or by the abort after an `ERROR`. `workers` is
    // gone before the shared memory is.
    let outcome = unsafe {
        pg_sys::EnterParallelMode();
        let (library, function) = (c"windrow".as_ptr(), c"windrow_assist".as_ptr());
        let context = pg_sys::CreateParallelContext(library, function, count as c_int);
        let workers = Launched::start(context, call.function(), job);
        let outcome = workers.map(|mut workers| lead(Some(&mut workers)));
        pg_sys::DestroyParallelContext(context);
        pg_sys::ExitParallelMode();
        outcome
    };
    outcome.unwrap_or_else(|| lead(None))
}

impl Launched {
    /// # Safety
    /// The context is new, and outlives the result.
    unsafe fn start(
        context: *mut pg_sys::ParallelContext,
        function: Oid,
        job: &[u8],
    ) -> Option<Self> {
        // SAFETY: the caller's promise. Each piece is written within the size that it was given, and
        // zeros are a header.
        unsafe {
            let count = (*context).nworkers as usize;
            let sizes = [size_of::<Header>(), job.len(), count * QUEUE_BYTES];
            for size in sizes {
                let room = size.next_multiple_of(pg_sys::ALIGNOF_BUFFER as usize);
                (*context).estimator.space_for_chunks += room;
                (*context).estimator.number_of_keys += 1;
            }
            pg_sys::InitializeParallelDSM(context);
            let (segment, contents) = ((*context).seg.as_mut()?, (*context).toc);
            let [header, text, memory] = [HEADER, JOB, QUEUES].map(|key| {
                let piece = pg_sys::shm_toc_allocate(contents, sizes[key as usize]);
                pg_sys::shm_toc_insert(contents, key, piece);
                piece
            });
            let header = header.cast::<Header>();
            header.write_bytes(0, 1);
            ((*header).function, (*header).job_bytes) = (function, job.len());
            copy_nonoverlapping(job.as_ptr(), text.cast(), job.len());
            let attach = |worker: usize| {
                let queue =
                    pg_sys::shm_mq_create(memory.byte_add(worker * QUEUE_BYTES), QUEUE_BYTES);
                pg_sys::shm_mq_set_receiver(queue, pg_sys::MyProc);
                pg_sys::shm_mq_attach(queue, segment, null_mut())
            };
            let mut queues: Vec<_> = (0..count).map(attach).collect();

            pg_sys::LaunchParallelWorkers(context);
            let launched = (*context).nworkers_launched as u16;
            // No `EXPLAIN` looks into a function.
            pgrx::debug1!("Windrow reads a view with {launched} of {count} parallel workers");
            for unused in queues.split_off(launched.into()) {
                pg_sys::shm_mq_detach(unused);
            }
            for (worker, queue) in queues.iter().enumerate() {
                // So that no wait outlasts a worker that fails to start.
                pg_sys::shm_mq_set_handle(*queue, (*(*context).worker.add(worker)).bgwhandle);
            }
            match leader_takes_part() {
                true => (*header).owners.deal_among(LEADER, launched + 1),
                false => (*header).owners.deal_among(LEADER + 1, launched),
            }
            (launched > 0).then_some(Self {
                context,
                header,
                queues,
            })
        }
    }
}

impl RunningWorkers for Launched {
    fn leaders_share(&self) -> Share<'_> {
        // SAFETY: the promise made to `start`.
        let owners = unsafe { &(*self.header).owners };
        Share::new(owners, LEADER)
    }

    fn collect(&mut self, take: &mut dyn FnMut(Reader) -> Result<()>) -> Result<()> {
        let mut is_whole = true;
        // SAFETY: the promise made to `start`. No worker waits on a queue that has been let go of.
        unsafe {
            for queue in self.queues.drain(..) {
                is_whole = is_whole && receive_all(queue, take)?;
                pg_sys::shm_mq_detach(queue);
            }
            // This raises the error of a worker that has ended early.
            pg_sys::WaitForParallelWorkersToFinish(self.context);
        }
        is_whole.then_some(()).ok_or_else(lost_contact)
    }
}

/// Gives a worker's messages, and says whether they ended with an empty one, as they should.
///
/// # Safety
/// The queue is attached, and comes from [`assist`].
unsafe fn receive_all(
    queue: *mut pg_sys::shm_mq_handle,
    take: &mut dyn FnMut(Reader) -> Result<()>,
) -> Result<bool> {
    let (mut length, mut message) = (0, null_mut());
    // SAFETY: the caller's promise. A message lasts until the next is received.
    unsafe {
        while pg_sys::shm_mq_receive(queue, &raw mut length, &raw mut message, false)
            == shm_mq_result::SHM_MQ_SUCCESS
        {
            if length == 0 {
                return Ok(true);
            }
            let bytes = std::slice::from_raw_parts(message.cast(), length);
            take(Reader::new(bytes).with_foreign(Some(foreign::read_verbatim)))?;
        }
    }
    Ok(false)
}

fn lost_contact() -> Error {
    let code = PgSqlErrorCode::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
    Error::new(
        ErrorKind::Engine(code as i32),
        "a parallel worker ended early",
    )
    .with_hint("The server's log may say why. Try again.")
}

/// A worker's main function. `body` runs as if in a call of the leader's function, without arguments.
///
/// # Safety
/// As for [`error::guard`], and the arguments are what PostgreSQL passed to a worker of [`with_workers`].
pub unsafe fn assist(
    segment: *mut pg_sys::dsm_segment,
    contents: *mut pg_sys::shm_toc,
    body: fn(&Call, &[u8], Share, Chunks) -> Result<()>,
) {
    let piece = |key| {
        // SAFETY: `start` has made each piece.
        unsafe { pg_sys::shm_toc_lookup(contents, key, false) }
    };
    // SAFETY: the caller's promise. The shared memory lasts as long as the process, and the leader
    // changes nothing in it but atomics. Nothing outside the guards has a destructor.
    unsafe {
        let mut function = pg_sys::FmgrInfo::default();
        let header = error::guard(|| {
            let header = &*piece(HEADER).cast::<Header>();
            pg_sys::fmgr_info(header.function, &raw mut function);
            Ok(header)
        });
        let mut call = pg_sys::FunctionCallInfoBaseData {
            flinfo: &raw mut function,
            ..Default::default()
        };
        Call::run(&raw mut call, |call| {
            let worker = pg_sys::ParallelWorkerNumber as usize;
            let job = std::slice::from_raw_parts(piece(JOB).cast(), header.job_bytes);
            let queue = piece(QUEUES).byte_add(worker * QUEUE_BYTES).cast();
            pg_sys::shm_mq_set_sender(queue, pg_sys::MyProc);
            let queue = pg_sys::shm_mq_attach(queue, segment, null_mut());
            // A leader that has stopped listening has an error of its own to raise.
            let send = |bytes: &[u8]| {
                pg_sys::shm_mq_send(queue, bytes.len(), bytes.as_ptr().cast(), false, true);
            };
            let share = Share::new(&header.owners, LEADER + 1 + worker as u16);
            body(call, job, share, &mut |chunk| {
                if !chunk.is_empty() {
                    send(chunk);
                }
                Ok(())
            })?;
            send(&[]);
            Ok(Output::NULL)
        });
    }
}
