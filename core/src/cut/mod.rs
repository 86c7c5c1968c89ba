//! The rules by which rows start and end cycles, runs, spans and sessions.
