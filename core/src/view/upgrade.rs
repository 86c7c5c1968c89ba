//! Makes the helper views of an earlier release's views anew.

use super::in_view;
use crate::base::sql::{self, Name, quote};
use crate::config::Config;
use crate::define;
use crate::host::{Host, StoredView};
use crate::model::{Definition, Helpers, Plan};
use crate::{Error, Result};

/// A view, or its list of rejects.
struct Outdated {
    name: Name,
    stored: StoredView,
    definition: Definition,
}

impl Outdated {
    fn helpers(&self) -> Helpers {
        Helpers {
            schema: self.stored.rows.schema.clone(),
            stem: self.definition.stem.clone(),
        }
    }
}

/// Binds anew all views of an earlier release that the caller may manage, each as its owner. One
/// that cannot be stays as it is, with a warning.
///
/// # Errors
/// The engine's own, where it cannot go on.
pub fn upgrade_all(host: &dyn Host) -> Result<()> {
    let mut outdated = Vec::new();
    for name in host.views()? {
        if let Some(stored) = host.stored_view(&name)?
            && let Ok(definition) = Definition::parse(&stored.definition)
            && definition.is_outdated()
        {
            outdated.push(Outdated {
                name,
                stored,
                definition,
            });
        }
    }
    for view in outdated
        .iter()
        .filter(|view| !view.definition.lists_rejects)
    {
        let owner = host.owner(&view.name)?;
        let Some(owner) = owner.filter(|owner| host.acts_for(host.caller(), *owner)) else {
            continue;
        };
        let sharers: Vec<_> = outdated
            .iter()
            .filter(|other| other.helpers() == view.helpers())
            .collect();
        let settings = settings(host, view)?;
        let as_owner =
            &mut || host.as_role(owner, &settings, &mut || upgrade(host, view, &sharers));
        if let Err(error) = host.attempt(as_owner)? {
            let message = format!(
                "it keeps the rules for types of an earlier release, because {}",
                error.message()
            );
            let warning = Error::new(error.kind(), message)
                .with_hint("Mend that and call wr_refresh(), or remove the view with wr_drop and create it again.");
            host.warn(&in_view(&view.name.name, warning));
        }
    }
    Ok(())
}

/// A view does not keep its creator's settings, so the caller's serve, with the likeliest schemas.
fn settings(host: &dyn Host, view: &Outdated) -> Result<Vec<(String, String)>> {
    let mut settings = host.settings()?;
    for (_, path) in settings
        .iter_mut()
        .filter(|(name, _)| name == "search_path")
    {
        let own = path
            .split(',')
            .map(str::trim)
            .filter(|schema| !["", "\"\"", "pg_temp"].contains(schema));
        let likely = [
            &view.name.schema,
            &view.stored.source.schema,
            "$user",
            "public",
        ]
        .map(quote);
        *path = sql::list(own.map(str::to_owned).chain(likely));
    }
    Ok(settings)
}

fn upgrade(host: &dyn Host, view: &Outdated, sharers: &[&Outdated]) -> Result<()> {
    let (config, helpers) = (
        Config::from_json(view.definition.config.clone())?,
        view.helpers(),
    );
    (sharers.iter()).try_for_each(|sharer| host.release_helpers(&sharer.name))?;
    let (_, definition) = define::rebind(
        host,
        &config,
        &view.stored.source,
        &helpers,
        &view.definition,
    )?;
    let mut plan = Plan::new(definition, &helpers.schema)?;
    for sharer in sharers {
        plan.definition.lists_rejects = sharer.definition.lists_rejects;
        let stored = StoredView {
            definition: plan.definition.to_json(),
            ..view.stored.clone()
        };
        host.replace_view(&sharer.name, &plan.columns(host), &stored)?;
    }
    Ok(())
}
