use std::fmt;

/// The result of anything in Windrow that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the classes that the engines report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or config setting that is not allowed.
    InvalidArgument,
    /// Text that cannot be read as the number, flag or array that is wanted.
    InvalidText,
    /// A value that cannot be read as a time or duration.
    InvalidTime,
    /// A time outside the years 1 to 9999.
    TimeOutOfRange,
    /// A number that does not fit its type.
    OutOfRange,
    /// A value of a type that the function does not take.
    WrongType,
    /// A row that lacks a required field or fails a precondition.
    BadRow,
    /// Stored bytes that are damaged.
    Corrupt,
    /// Something that this function or release does not do.
    Unsupported,
    /// A documented limit was passed.
    Limit,
    /// A window function called outside a fitting window.
    Windowing,
    /// A table, view or stream that does not exist.
    NoSuchTable,
    /// A column that does not exist.
    NoSuchColumn,
    /// A name that is already taken.
    AlreadyExists,
    /// An object of the wrong kind, such as a view where a stream is needed.
    WrongObject,
    /// Something that another view or stream still reads.
    InUse,
    /// The caller lacks a right.
    NotPermitted,
    /// A temporary file could not be written or read.
    Io,
    /// The engine's own error, with its own code.
    Engine(i32),
    /// A fault in Windrow.
    Internal,
    /// The process can get no more memory. This error is not returned: the thread unwinds, and
    /// [`std::panic::catch_unwind`] gives the [`Error`] as the payload.
    OutOfMemory,
}

/// An error: what happened and, where there is one, the fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Report>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Report {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

impl Error {
    /// An error whose message starts in lower case and has no full stop.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Report {
            kind,
            message,
            hint: None,
        }))
    }

    /// An [`ErrorKind::InvalidArgument`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// Sets the fix, as whole sentences.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Names the function, view, setting or column in which the error arose.
    #[must_use]
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What happened.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The fix.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.hint() {
            Some(hint) => write!(f, "{}. {hint}", self.message()),
            None => f.write_str(self.message()),
        }
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("a temporary file failed: {error}"))
    }
}
