//! UpdateContinuousBackups and DescribeContinuousBackups.

use std::ops::RangeInclusive;

use dynamo_protocol::api::{
    ContinuousBackupsDescription, DescribeContinuousBackups, DescribeContinuousBackupsOutput,
    FeatureStatus, PointInTimeRecoveryDescription, UpdateContinuousBackups,
    UpdateContinuousBackupsOutput,
};
use dynamo_protocol::{Error, limits};

use super::find_source_table;
use crate::exec::Context;
use crate::storage::{Definition, Time, UndoLog};
use crate::validation::Constraints;

pub(crate) fn update_continuous_backups(
    context: &Context<'_>,
    request: &UpdateContinuousBackups,
) -> Result<UpdateContinuousBackupsOutput, Error> {
    let requested = request.point_in_time_recovery_specification;
    let path = "pointInTimeRecoverySpecification.recoveryPeriodInDays";
    Constraints::default()
        .check_range(path, requested.recovery_period_in_days, 1..=limits::RECOVERY_DAYS.into())
        .finish()?;
    let days = requested.recovery_period_in_days.map_or(limits::RECOVERY_DAYS, |days| days as u8);
    let recovery_days = requested.point_in_time_recovery_enabled.then_some(days);
    context.commit(|root, commit| {
        let (table, now) = (find_source_table(root, &request.table_name)?, commit.time);
        commit.define_table(Definition { recovery_days, ..(*table.definition).clone() });
        let undo_log =
            recovery_days.map(|days| UndoLog::with_period(days, table.undo_log.as_ref(), now));
        let continuous_backups_description =
            build_description(recovery_days, undo_log.as_ref(), now);
        Ok(UpdateContinuousBackupsOutput { continuous_backups_description })
    })
}

pub(crate) fn describe_continuous_backups(
    context: &Context<'_>,
    request: &DescribeContinuousBackups,
) -> Result<DescribeContinuousBackupsOutput, Error> {
    let root = context.store.root();
    let table = find_source_table(&root, &request.table_name)?;
    let (days, now) = (table.definition.recovery_days, context.store.now());
    let continuous_backups_description = build_description(days, table.undo_log.as_ref(), now);
    Ok(DescribeContinuousBackupsOutput { continuous_backups_description })
}

/// The whole seconds that a table can be restored to.
pub(super) fn get_restorable_range(undo_log: &UndoLog, now: Time) -> RangeInclusive<u64> {
    let earliest = undo_log.earliest_time(now).as_secs();
    earliest..=now.saturating_sub(limits::RECOVERY_LAG).as_secs().max(earliest)
}

fn build_description(
    days: Option<u8>,
    undo_log: Option<&UndoLog>,
    now: Time,
) -> ContinuousBackupsDescription {
    let enabled = |seconds: RangeInclusive<u64>| PointInTimeRecoveryDescription {
        point_in_time_recovery_status: FeatureStatus::Enabled,
        recovery_period_in_days: days.map(i32::from),
        earliest_restorable_date_time: Some(*seconds.start() as f64),
        latest_restorable_date_time: Some(*seconds.end() as f64),
    };
    let recovery = undo_log.map(|undo_log| enabled(get_restorable_range(undo_log, now)));
    ContinuousBackupsDescription {
        continuous_backups_status: FeatureStatus::Enabled,
        point_in_time_recovery_description: Some(recovery.unwrap_or_default()),
    }
}
