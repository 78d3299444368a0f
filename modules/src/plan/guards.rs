//! `onlyif`, `unless` and `creates`.

use std::path::Path;

use push_compiler::{Call, traverse};
use push_transport::{Command, End, Script};
use push_value::{Map, Value};

use super::{Claim, StateReturn};
use crate::args::{Arguments, items};
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::host::{CallError, Host};
use crate::platform::exec::ExecOptions;
use crate::result::Error;

/// The conditions on a state. They are taken to change nothing.
#[derive(Default)]
pub struct Guards {
    onlyif: Vec<Test>,
    unless: Vec<Test>,
    creates: Option<Vec<String>>,
    options: ExecOptions,
}

/// One entry of `onlyif` or `unless`.
pub struct Test(Kind);

enum Kind {
    Shell { command: Box<Command>, also_true: Vec<i32>, has_timeout: bool },
    Function { name: String, call: Call, get_return: Option<String> },
}

/// Where the guards stand, given the verdicts of the tests that have run so far.
pub enum GuardDecision<'g> {
    Go,
    Skip(StateReturn),
    Run {
        test: &'g Test,
        /// The verdict on a host where the state has nothing left to do.
        likely: bool,
    },
}

impl Guards {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        if arguments.has_read("onlyif") || arguments.has_read("unless") {
            return Self::default();
        }
        let onlyif = arguments.value("onlyif", "Run the state only if all these commands succeed.");
        let unless = arguments.value("unless", "Skip the state if all these commands succeed.");
        let creates = arguments.list("creates", "Skip the state if all these paths exist.");
        let creates = arguments.peek("creates").map(|_| creates);
        let excluded = arguments.list(
            "cmd_opts_exclude",
            "Arguments, such as `shell`, that guards should not take over.",
        );
        if onlyif.or(unless).is_none() {
            return Self { creates, ..Self::default() };
        }

        // Guards run as a command with this state's arguments would, whatever its function is.
        let shared = ExecOptions::ARGUMENTS
            .into_iter()
            .filter(|name| !excluded.iter().any(|other| other == name));
        let shared: Map =
            shared.filter_map(|name| Some((name, arguments.peek(name)?.clone()))).collect();
        let options = ExecOptions::parse(&mut Arguments::new(&Value::Null, &shared, ""));
        arguments.ignored(&ExecOptions::ARGUMENTS);

        let mut tests = |name, entries: Option<&Value>| -> Vec<Option<Test>> {
            let entries = entries.map_or(&[][..], items);
            let tests: Vec<_> = entries.iter().map(|entry| Test::parse(entry, &options)).collect();
            if tests.iter().any(Option::is_none) {
                arguments.warn(name, format!("an entry of `{name}` that is neither a command nor a mapping with `fun` skips nothing"));
            }
            for Test(kind) in tests.iter().flatten() {
                let Kind::Function { name: function, call, .. } = kind else { continue };
                match arguments.check_call(function, call) {
                    Ok(()) => {}
                    Err(CallError::Mistake(reason)) => {
                        arguments.warn(name, format!("`{name}` will fail: {reason}"))
                    }
                    Err(CallError::Unsupported(reason)) => {
                        arguments.is_refusal_final = true;
                        arguments.refuse(name, reason);
                    }
                }
            }
            tests
        };
        // In Salt such an entry ends `onlyif` as true, and as the last one makes `unless` false.
        let onlyif = tests("onlyif", onlyif).into_iter().map_while(|test| test).collect();
        let mut unless = tests("unless", unless);
        if matches!(unless.last(), Some(None)) {
            unless.clear();
        }
        Self { onlyif, unless: unless.into_iter().flatten().collect(), creates, options }
    }

    pub fn has_tests(&self) -> bool {
        !self.onlyif.is_empty() || !self.unless.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.has_tests() && self.creates.is_none()
    }

    pub fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.options.runas.as_ref().map(|user| facts.user(user)).transpose());
        needs.note(self.answers(facts));
        for path in self.creates.iter().flatten().chain(&self.options.cwd) {
            needs.file(Aspect::Stat, path);
        }
    }

    pub(super) fn created(&self) -> impl Iterator<Item = &String> {
        self.creates.iter().flatten()
    }

    pub(super) fn claims(&self) -> Vec<Claim> {
        let created = self.created().map(|path| Claim::Reads(path.into()));
        created.chain(self.options.cwd.iter().map(|cwd| Claim::Reads(cwd.into()))).collect()
    }

    /// As in Salt, all three kinds are evaluated, and each list stops at its first false entry.
    pub fn evaluate(
        &self,
        facts: &Facts,
        verdicts: &[bool],
    ) -> Result<GuardDecision<'_>, PlanError> {
        let mut reasons = Vec::new();
        let answered = if verdicts.is_empty() { self.answers(facts)? } else { None };
        let verdicts = answered.as_deref().unwrap_or(verdicts);
        match self.hindrance(facts)? {
            Some((_, missing)) if facts.is_expected(&missing) => {}
            Some((reason, _)) => reasons.push(format!("its guards cannot run, as {reason}")),
            None => {
                if let Some(next) = self.next_test(verdicts, &mut reasons) {
                    return Ok(next);
                }
            }
        }
        if let Some(paths) = &self.creates {
            let home = Path::new(&facts.host().identity().home);
            let mut all_exist = true;
            PlanError::for_each(paths, |path| {
                facts.kind(&home.join(path)).map(|kind| all_exist &= kind.is_some())
            })?;
            reasons.extend(
                all_exist.then(|| format!("it creates {}, which is there", paths.join(", "))),
            );
        }
        Ok(match reasons.as_slice() {
            [] => GuardDecision::Go,
            _ => GuardDecision::Skip(StateReturn::unchanged(format!(
                "Skipped: {}",
                reasons.join("; ")
            ))),
        })
    }

    /// The verdicts of all the tests that are due, if facts give each.
    fn answers(&self, facts: &Facts) -> Result<Option<Vec<bool>>, PlanError> {
        let mut verdicts = Vec::new();
        while let Some(GuardDecision::Run { test, .. }) = self.next_test(&verdicts, &mut Vec::new())
        {
            let Some(verdict) = test.answer(facts) else { return Ok(None) };
            verdicts.push(verdict?);
        }
        Ok(Some(verdicts))
    }

    fn next_test(&self, verdicts: &[bool], reasons: &mut Vec<String>) -> Option<GuardDecision<'_>> {
        let mut verdicts = verdicts.iter();
        let onlyif_is_alone = self.unless.is_empty() && self.creates.is_none();
        for (tests, skips_on, reason) in [
            (&self.onlyif, false, "the onlyif condition is false"),
            (&self.unless, true, "the unless condition is true"),
        ] {
            let mut all_true = true;
            for (index, test) in tests.iter().enumerate() {
                let is_last = index + 1 == tests.len();
                let Some(verdict) = verdicts.next() else {
                    let likely = !(onlyif_is_alone && is_last);
                    return Some(GuardDecision::Run { test, likely });
                };
                if !verdict {
                    all_true = false;
                    break;
                }
            }
            reasons.extend((!tests.is_empty() && all_true == skips_on).then(|| reason.to_owned()));
        }
        None
    }

    /// What keeps the commands from starting. Salt then skips the state, whichever guard it is.
    fn hindrance(&self, facts: &Facts) -> Result<Option<(String, Expected)>, PlanError> {
        let mut tests = self.onlyif.iter().chain(&self.unless);
        if !tests.any(|test| matches!(test.0, Kind::Shell { .. })) {
            return Ok(None);
        }
        if let Some(user) = &self.options.runas
            && facts.user(user)?.is_none()
        {
            return Ok(Some((format!("there is no user `{user}`"), Expected::User(user.clone()))));
        }
        let Some(cwd) = &self.options.cwd else {
            return Ok(None);
        };
        let folder = facts.real_path(&facts.absolute(cwd)?)?;
        let is_missing = !facts.is_folder(&folder)?;
        Ok(is_missing.then(|| (format!("there is no folder {cwd}"), Expected::Path(folder))))
    }
}

impl Test {
    fn parse(entry: &Value, options: &ExecOptions) -> Option<Self> {
        let shell = |text: &str| Kind::Shell {
            command: Box::new(options.shell_command(text)),
            also_true: options.success_retcodes.clone(),
            has_timeout: options.timeout.is_some(),
        };
        Some(Self(match entry {
            Value::Str(text) => shell(text),
            Value::Map(entry) => {
                let mut kwargs = entry.clone();
                let name = kwargs.shift_remove("fun")?.to_string();
                let args = kwargs.shift_remove("args").map(|args| items(&args).to_vec());
                let get_return = kwargs.shift_remove("get_return").map(|path| path.to_string());
                Kind::Function {
                    name,
                    call: Call { args: args.unwrap_or_default(), kwargs },
                    get_return,
                }
            }
            _ => return None,
        }))
    }

    /// A script that succeeds if the test is true, for those that a plain exit status settles.
    pub fn script(&self, host: &Host) -> Option<Script> {
        match &self.0 {
            Kind::Shell { command, also_true, has_timeout: false }
                if also_true.is_empty() && !host.needs_salt_call(command) =>
            {
                Some(host.launchable(command).guard())
            }
            _ => None,
        }
    }

    pub async fn run(&self, host: &Host) -> Result<bool, Error> {
        match &self.0 {
            Kind::Shell { command, also_true, .. } => {
                Ok(match host.run_users((**command).clone()).await?.end {
                    End::Exited(status) => status == 0 || also_true.contains(&status),
                    _ => false,
                })
            }
            Kind::Function { name, call, get_return } => {
                let (answer, retcode) = host.call_with_status(name, call.clone()).await?;
                Ok(retcode == 0 && is_true(&answer, get_return.as_deref()))
            }
        }
    }

    /// The verdict of a function that only reads what facts hold.
    fn answer(&self, facts: &Facts) -> Option<Result<bool, PlanError>> {
        let (Kind::Function { name, call, get_return }, host) = (&self.0, facts.host()) else {
            return None;
        };
        let action = host.resolver().is_repeatable(name).then(|| host.prepare(name, call.clone()));
        let answer = facts.answer(action?.ok()?)?;
        Some(answer.map(|it| it.retcode == 0 && is_true(&it.value, get_return.as_deref())))
    }
}

fn is_true(answer: &Value, path: Option<&str>) -> bool {
    path.map_or(Some(answer), |path| traverse(answer, path, ":")).is_some_and(Value::is_truthy)
}
