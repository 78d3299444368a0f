//! Top files: which SLS files a host gets.

use indexmap::IndexMap;
use itertools::Itertools;
use push_inventory::{Nodegroups, Target, TargetError};
use push_value::{Map, Value, map};

use super::context::CompileContext;
use super::names::SlsRequest;
use crate::diagnostic::{Diagnostic, HostError, Place};
use crate::formats::yaml::{Content, Node};
use crate::render::pipeline::Lines;
use crate::render::targeting::is_targeted;

/// Rules by environment and by target expression.
pub(crate) type Top = IndexMap<String, IndexMap<String, Rule>>;

#[derive(Clone)]
pub(crate) struct Rule {
    place: Place,
    matcher: Option<String>,
    pub order: i128,
    pub ignore_missing: bool,
    pub wanted: Vec<SlsRequest>,
}

impl Rule {
    pub(crate) fn absorb(&mut self, later: Self) {
        self.matcher = later.matcher.or(self.matcher.take());
        self.wanted.extend(later.wanted);
    }
}

impl<'a> CompileContext<'a> {
    pub(crate) fn top_path(&self) -> &'a str {
        let path = self.text_option("state_top").unwrap_or("top.sls");
        path.trim_start_matches("salt://").trim_start_matches('/')
    }

    /// `base` first.
    pub(crate) fn environments(&self) -> Vec<String> {
        let all = ["base"].into_iter().chain(self.files().environments());
        all.unique().map(String::from).collect()
    }

    pub(crate) fn env_order(&self) -> Vec<String> {
        let order = self.option("env_order").and_then(Value::as_list);
        order.into_iter().flatten().map(Value::to_string).collect()
    }

    /// An environment's top file, if it has one, and then those that it includes.
    pub(crate) fn read_tops(&mut self, saltenv: &str, path: &str) -> Result<Vec<Top>, HostError> {
        if self.files().find(saltenv, path).is_none() {
            return Ok(Vec::new());
        }
        let (top, includes) = self.read_top(saltenv, path)?;
        let mut tops = vec![top];
        let includes = includes.into_iter().flat_map(|it| self.expand(it));
        for wanted in includes.unique_by(|it| it.name.clone()).collect_vec() {
            match self.locate(&wanted) {
                Some(path) => tops.push(self.read_top(saltenv, &path)?.0),
                None => self.warn(|| {
                    let message = format!("there is no top file '{}' to include", wanted.name);
                    Diagnostic::new(wanted.place, message)
                }),
            }
        }
        Ok(tops)
    }

    fn read_top(&mut self, saltenv: &str, path: &str) -> Result<(Top, Vec<SlsRequest>), HostError> {
        let (mut top, mut includes) = (Top::new(), Vec::new());
        let Some(document) = self.load(saltenv, path, "", &Map::new())? else {
            return Ok((top, includes));
        };
        let lines = &document.lines;
        for (key, body) in self.accept(lines.root(document.root)).unwrap_or_default() {
            let name = key.into_value().to_string();
            if name == "include" {
                let items = self.accept(lines.list(body, "'include'")).into_iter();
                let items = items.flatten().map(|item| read_name(lines, saltenv, item));
                includes.extend(items.filter_map(|item| self.accept(item)));
                continue;
            }
            let targets = self.accept(lines.map(body, "an environment's targets"));
            for (target, items) in targets.unwrap_or_default() {
                let place = lines.place(&target);
                if let Some(rule) = self.accept(read_rule(lines, &name, place, items)) {
                    let rules = top.entry(name.clone()).or_default();
                    rules.insert(target.into_value().to_string(), rule);
                }
            }
        }
        Ok((top, includes))
    }

    /// Whether a rule is for this host. Grains are asked for only if its id leaves that open.
    pub(crate) fn applies(&mut self, expression: &str, rule: &Rule) -> Result<bool, HostError> {
        let target = match self.target(expression, rule) {
            Ok(target) => target,
            Err(error) => {
                let message = format!("the target '{expression}' matches no host: {error}");
                let problem = Diagnostic::new(rule.place.clone(), message);
                match error {
                    TargetError::UnknownMatcher(_) => self.refuse_file(problem),
                    _ => self.warn(|| problem),
                }
                return Ok(false);
            }
        };
        is_targeted(&target, &**self.host, self.renderer.id(), self.renderer.pillar())
    }

    fn target(&self, expression: &str, rule: &Rule) -> Result<Target, TargetError> {
        let matcher = rule.matcher.as_deref().unwrap_or("compound");
        let nodegroups = match self.option("nodegroups").and_then(Value::as_map) {
            Some(groups) if matcher == "nodegroup" || expression.contains("N@") => {
                Nodegroups::from_map(groups)?
            }
            _ => Nodegroups::default(),
        };
        Target::new(matcher, expression, &nodegroups)
    }

    /// The SLS files that the state top files give this host.
    pub(crate) fn states_from_top(&mut self, path: &str) -> Result<Vec<SlsRequest>, HostError> {
        let (wanted, found) = self.matches_in_top(path)?;
        if wanted.is_empty() && !self.has_problems() {
            let message = match found {
                true => format!("no target matches the host '{}'", self.renderer.id()),
                false => "there is no such top file in the roots".to_owned(),
            };
            let problem = Diagnostic::new(Place::new(path, 0), message);
            self.refuse(problem.with_help("name an SLS to apply it directly"));
        }
        Ok(wanted.into_values().flatten().collect())
    }

    /// By environment. Also tells whether there is a top file at all.
    pub(crate) fn matches_in_top(
        &mut self,
        path: &str,
    ) -> Result<(IndexMap<String, Vec<SlsRequest>>, bool), HostError> {
        let only = self.text_option("saltenv");
        let environments = match (only.or(self.text_option("state_top_saltenv")), self.env_order())
        {
            (Some(saltenv), _) => vec![saltenv.to_owned()],
            (None, order) if !order.is_empty() => order,
            (None, _) => self.environments(),
        };
        let mut tops = IndexMap::new();
        for saltenv in environments {
            tops.insert(saltenv.clone(), self.read_tops(&saltenv, path)?);
        }
        let found = tops.values().any(|files| !files.is_empty());

        let mut wanted = IndexMap::<_, Vec<_>>::new();
        let top = self.merge_state_tops(tops).into_iter();
        for (saltenv, rules) in top.filter(|(name, _)| only.is_none_or(|only| only == name)) {
            for (expression, rule) in rules {
                if self.applies(&expression, &rule)? {
                    wanted.entry(saltenv.clone()).or_default();
                    for sls in rule.wanted {
                        wanted.entry(sls.saltenv.clone()).or_default().push(sls);
                    }
                }
            }
        }
        for name in
            self.option("master_tops").and_then(Value::as_map).into_iter().flat_map(|it| it.keys())
        {
            let top = self.ask_salt(
                &format!("master_tops {name}"),
                "top",
                map! { "name" => name.clone() },
            )?;
            for (saltenv, names) in top.iter().flatten() {
                let saltenv = saltenv.to_string();
                let request = |name: &Value| SlsRequest {
                    saltenv: saltenv.clone(),
                    name: name.to_string(),
                    place: Place::new("master", 0),
                };
                if only.is_none_or(|only| only == saltenv) {
                    let known = wanted.entry(saltenv.clone()).or_default();
                    let at = if self.flag("master_tops_first") { 0 } else { known.len() };
                    known.splice(at..at, names.as_list().unwrap_or_default().iter().map(request));
                }
            }
        }
        Ok((wanted, found))
    }

    fn merge_state_tops(&self, mut tops: IndexMap<String, Vec<Top>>) -> Top {
        let mut merged = Top::new();
        match self.text_option("top_file_merging_strategy") {
            Some("merge_all") => {
                for (saltenv, rules) in tops.into_values().flatten().flatten() {
                    let known = merged.entry(saltenv).or_default();
                    for (expression, rule) in rules {
                        match known.get_mut(&expression) {
                            Some(earlier) => earlier.absorb(rule),
                            None => drop(known.insert(expression, rule)),
                        }
                    }
                }
            }
            // Each environment speaks for itself, and `default_top` for those with no top file.
            Some("same") => {
                let fallback = tops.get(self.text_option("default_top").unwrap_or("base"));
                for (saltenv, own) in &tops {
                    let files = Some(own).filter(|own| !own.iter().all(Top::is_empty));
                    let files = files.or(fallback).into_iter().flatten();
                    for rules in files.filter_map(|top| top.get(saltenv)) {
                        let known = merged.entry(saltenv.clone()).or_default();
                        known.extend(rules.clone());
                    }
                }
            }
            // `base` speaks for all, and the others for themselves where it is silent.
            _ => {
                let base = tops.shift_remove("base").into_iter().flatten();
                for (saltenv, rules) in base.flatten() {
                    merged.entry(saltenv).or_default().extend(rules);
                }
                for (saltenv, files) in tops {
                    let own = files.into_iter().find_map(|mut it| it.swap_remove(&saltenv));
                    merged.entry(saltenv).or_insert(own.unwrap_or_default());
                }
            }
        }
        merged
    }
}

fn read_rule(lines: &Lines, saltenv: &str, place: Place, items: Node) -> Result<Rule, Diagnostic> {
    let mut rule =
        Rule { place, matcher: None, order: 0, ignore_missing: false, wanted: Vec::new() };
    for item in lines.list(items, "a target's SLS names")? {
        let Content::Map(pairs) = item.content else {
            rule.wanted.push(read_name(lines, saltenv, item)?);
            continue;
        };
        for (key, value) in pairs {
            match lines.text(key, "a key")?.as_str() {
                "match" => rule.matcher = Some(lines.text(value, "'match'")?),
                "order" => rule.order = value.into_value().to_string().parse().unwrap_or(0),
                "ignore_missing" => rule.ignore_missing = value.into_value().is_truthy(),
                other => rule.wanted.push(read_name(lines, other, value)?),
            }
        }
    }
    Ok(rule)
}

pub(crate) fn read_name(
    lines: &Lines,
    saltenv: &str,
    node: Node,
) -> Result<SlsRequest, Diagnostic> {
    Ok(SlsRequest {
        saltenv: saltenv.to_owned(),
        place: lines.place(&node),
        name: lines.text(node, "an SLS name")?,
    })
}
