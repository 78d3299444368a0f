//! States for the firewall's chains and rules.

mod rule;
mod table;

use push_transport::Script;
use push_value::{Map, Value, map};

use self::table::Table;
use super::define;
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::host::Host;
use crate::plan::{Definition, Plan, State};
use crate::result::{Error, StateReturn};

pub(crate) const STATES: &[Definition] = &[
    define!(
        "iptables.append",
        "Adds a rule at the end of a chain. Its other arguments are options of `iptables`.",
        Firewall::append
    ),
    define!("iptables.chain_absent", "Empties and removes a chain.", |arguments| Firewall::chain(
        Goal::NoChain,
        arguments
    )),
    define!("iptables.chain_present", "Creates a chain.", |arguments| {
        Firewall::chain(Goal::Chain, arguments)
    }),
    define!(
        "iptables.delete",
        "Removes a rule. Its other arguments are options of `iptables`.",
        Firewall::delete
    ),
    define!("iptables.flush", "Empties a chain or a whole table, on every run.", Firewall::flush),
    define!(
        "iptables.insert",
        "Adds a rule at a place in a chain. Its other arguments are options of `iptables`.",
        Firewall::insert
    ),
    define!(
        "iptables.set_policy",
        "Sets what a built-in chain does when no rule matches.",
        Firewall::policy
    ),
];

struct Firewall {
    name: String,
    table: Table,
    chain: String,
    /// `True` or a path.
    save: Option<Value>,
    goal: Goal,
}

enum Goal {
    Chain,
    NoChain,
    Empty,
    Policy(String),
    /// At a position, counted from the end if it is negative; or last.
    Rule(Vec<String>, Option<i64>),
    NoRule(Vec<String>),
    NothingAt(u32),
}

impl Firewall {
    fn chain(goal: Goal, arguments: &mut Arguments) -> Self {
        Self {
            name: arguments.name(),
            table: Table::parse(arguments),
            chain: arguments.name(),
            save: None,
            goal,
        }
    }

    /// `goal` comes last, since a rule takes all the arguments that are left.
    fn in_chain(arguments: &mut Arguments, goal: impl FnOnce(&mut Arguments) -> Goal) -> Self {
        arguments.unsupported(&["rules"]);
        let chain = arguments.required("chain", "The chain.");
        let save = arguments
            .value("save", "Save all rules for the next boot: `True`, or the file to use.");
        let state = Self {
            chain,
            save: save.filter(|save| save.is_truthy()).cloned(),
            ..Self::chain(Goal::Chain, arguments)
        };
        Self { goal: goal(arguments), ..state }
    }

    fn append(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["position"]);
        Self::in_chain(arguments, |arguments| Goal::Rule(rule::parse(arguments), None))
    }

    fn insert(arguments: &mut Arguments) -> Self {
        let position =
            arguments.number("position", "Its place, from 1; a negative one counts from the end.");
        Self::in_chain(arguments, |arguments| {
            Goal::Rule(rule::parse(arguments), position.or(Some(1)))
        })
    }

    fn delete(arguments: &mut Arguments) -> Self {
        let position =
            arguments.number("position", "Remove whatever rule is at this place, on every run.");
        Self::in_chain(arguments, |arguments| {
            let rule = rule::parse(arguments);
            position.map_or(Goal::NoRule(rule), Goal::NothingAt)
        })
    }

    fn policy(arguments: &mut Arguments) -> Self {
        Self::in_chain(arguments, |arguments| {
            Goal::Policy(arguments.required("policy", "`ACCEPT` or `DROP`."))
        })
    }

    fn flush(arguments: &mut Arguments) -> Self {
        let chain = arguments
            .text("chain", "The chain. By default all of the table's.")
            .unwrap_or_default();
        Self { chain, ..Self::chain(Goal::Empty, arguments) }
    }

    fn command(&self, flag: &str) -> Script {
        self.table.command(flag).args(Some(&self.chain).filter(|chain| !chain.is_empty()))
    }

    fn question(&self) -> Script {
        match &self.goal {
            Goal::Rule(rule, _) | Goal::NoRule(rule) => self.command("-C").args(rule),
            _ => self.command("-S"),
        }
    }

    /// What it takes; nothing if all is as it should be.
    fn commands(&self, facts: &Facts) -> Result<Vec<Script>, PlanError> {
        let reply = facts.get(&self.question())?;
        // 1 is for no such rule or chain, and 2 for a rule that cannot be there, such as one that jumps nowhere.
        let (is_there, is_answer) = (reply.succeeded(), reply.status <= 2);
        Ok(match &self.goal {
            Goal::NoChain | Goal::NoRule(_) if !is_answer => {
                return Err(PlanError::failed(reply.text().trim()));
            }
            Goal::Chain if !is_there => vec![self.command("-N")],
            Goal::NoChain if is_there => vec![self.command("-F"), self.command("-X")],
            Goal::Empty => vec![self.command("-F")],
            Goal::Policy(policy)
                if !reply
                    .text()
                    .lines()
                    .any(|line| line == format!("-P {} {policy}", self.chain)) =>
            {
                vec![self.command("-P").arg(policy)]
            }
            Goal::Rule(rule, None) if !is_there => vec![self.command("-A").args(rule)],
            Goal::Rule(rule, Some(position)) if !is_there => {
                vec![self.command("-I").arg(self.place(facts, *position)?).args(rule)]
            }
            Goal::NoRule(rule) if is_there => vec![self.command("-D").args(rule)],
            Goal::NothingAt(position) => vec![self.command("-D").arg(position.to_string())],
            _ => Vec::new(),
        })
    }

    fn place(&self, facts: &Facts, position: i64) -> Result<String, PlanError> {
        if position >= 0 {
            return Ok(position.to_string());
        }
        let rules = facts
            .get(&self.command("-S"))?
            .text()
            .lines()
            .filter(|line| line.starts_with("-A "))
            .count();
        Ok((position + 1).saturating_add_unsigned(rules as u64).max(1).to_string())
    }

    async fn change(
        &self,
        host: Host,
        commands: Vec<Script>,
        subject: String,
    ) -> Result<StateReturn, Error> {
        for command in commands {
            host.run_tool(command).await?;
        }
        let failure = match &self.save {
            Some(file) => Error::reason(self.table.save(&host, file).await)?,
            None => None,
        };
        let outcome = match failure {
            Some(reason) => {
                StateReturn::failed(format!("{subject} was updated, but not saved: {reason}"))
            }
            None => StateReturn::unchanged(format!("{subject} was updated")),
        };
        // The key is Salt's.
        Ok(outcome.with_changes(map! { "locale" => &self.name }))
    }
}

impl State for Firewall {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.fact(self.question());
        self.save.iter().for_each(|file| needs.note(self.table.saving(facts, file)));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let subject = if self.chain.is_empty() {
            "The table".to_owned()
        } else {
            format!("Chain {}", self.chain)
        };
        let commands = self.commands(facts)?;
        if !commands.is_empty() {
            let predicted = StateReturn::pending(format!("{subject} would be updated"), Map::new());
            return Ok(Plan::opaque(predicted, |host| self.change(host, commands, subject)));
        }
        let unsaved =
            self.save.as_ref().map(|file| self.table.saving(facts, file)).transpose()?.flatten();
        Ok(match unsaved {
            None => Plan::unchanged(format!("{subject} is as it should be")),
            Some(draft) => Plan::edit(
                draft,
                StateReturn::unchanged(format!(
                    "{subject} is as it should be; the rules would be saved"
                )),
                StateReturn::unchanged(format!(
                    "{subject} is as it should be; the rules were saved"
                )),
            ),
        })
    }
}
