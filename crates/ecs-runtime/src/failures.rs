//! `Failures`: gathers the failed systems of several runs into one error.

use ecs_schedule::{ScheduleError, SystemError};

#[derive(Default)]
pub struct Failures(pub Vec<SystemError>);

impl Failures {
    /// Keeps the errors of failed systems. An invalid plan stays an `Err`.
    #[inline]
    pub fn collect(&mut self, result: Result<(), ScheduleError>) -> Result<(), ScheduleError> {
        match result {
            Err(ScheduleError::Failed(errors)) => {
                self.0.extend(errors);
                Ok(())
            }
            other => other,
        }
    }

    #[inline]
    pub fn into_result(self) -> Result<(), ScheduleError> {
        if self.0.is_empty() { Ok(()) } else { Err(ScheduleError::Failed(self.0)) }
    }
}
