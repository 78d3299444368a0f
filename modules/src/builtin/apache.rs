//! Apache's modules, sites and pieces of configuration, in Debian's layout.

use std::path::{Path, PathBuf};

use push_transport::Script;
use push_value::{Value, map};

use super::define;
use crate::args::Arguments;
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::plan::{Change, Definition, Op, Plan, ResourceId, State};
use crate::result::StateReturn;

pub(crate) const STATES: &[Definition] = &[
    define!("apache_conf.disabled", "Disables a piece of configuration, with `a2disconf`.", |a| {
        Toggle::parse(a, &CONF, false)
    }),
    define!("apache_conf.enabled", "Enables a piece of configuration, with `a2enconf`.", |a| {
        Toggle::parse(a, &CONF, true)
    }),
    define!("apache_module.disabled", "Disables a module, with `a2dismod`.", |a| Toggle::parse(
        a, &MODULE, false
    )),
    define!("apache_module.enabled", "Enables a module, with `a2enmod`.", |a| Toggle::parse(
        a, &MODULE, true
    )),
    define!("apache_site.disabled", "Disables a site, with `a2dissite`.", |a| Toggle::parse(
        a, &SITE, false
    )),
    define!("apache_site.enabled", "Enables a site, with `a2ensite`.", |a| Toggle::parse(
        a, &SITE, true
    )),
];

struct Family {
    /// What the names of its tools end in.
    word: &'static str,
    folder: &'static str,
    extension: &'static str,
}

const CONF: Family =
    Family { word: "conf", folder: "/etc/apache2/conf-enabled", extension: ".conf" };
const MODULE: Family =
    Family { word: "mod", folder: "/etc/apache2/mods-enabled", extension: ".load" };
const SITE: Family =
    Family { word: "site", folder: "/etc/apache2/sites-enabled", extension: ".conf" };

struct Toggle {
    name: String,
    family: &'static Family,
    should_be_on: bool,
}

impl Toggle {
    fn parse(arguments: &mut Arguments, family: &'static Family, should_be_on: bool) -> Self {
        let name = arguments.name();
        // The tools would take these for patterns or options.
        if name.contains(['/', '*', '?', ' ']) || name.starts_with('-') {
            arguments.reject("name", format!("`{name}` is not the name of one file"));
        }
        Self { name, family, should_be_on }
    }

    fn stem(&self) -> &str {
        self.name.trim_end_matches(".conf").trim_end_matches(".load")
    }

    fn link(&self) -> PathBuf {
        Path::new(self.family.folder).join([self.stem(), self.family.extension].concat())
    }
}

impl State for Toggle {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Entry, self.link());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Self { name, family, should_be_on } = self;
        let (link, has_layout) = PlanError::both(
            facts.entry_kind(&self.link()),
            facts.is_folder(family.folder.as_ref()),
        )?;
        let (verb, tool, changes) = match should_be_on {
            true => ("enabled", "a2en", map! { "old" => Value::Null, "new" => name }),
            false => ("disabled", "a2dis", map! { "old" => name, "new" => Value::Null }),
        };
        let predicted = StateReturn::pending(format!("{name} would be {verb}"), changes.clone());
        if !has_layout {
            return Ok(Plan::blocked(predicted, format!("there is no folder {}", family.folder)));
        } else if link.is_some() == *should_be_on {
            return Ok(Plan::unchanged(format!("{name} is {verb}")));
        }
        let tool = Script::program(&[tool, family.word].concat()).arg(self.stem());
        let change =
            Change::new(ResourceId::Paths(vec![self.link()]), predicted).with_ops([Op::tool(tool)]);
        Ok(change.reporting(StateReturn::changed(format!("{name} was {verb}"), changes)).into())
    }
}
