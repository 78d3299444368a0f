//! The host's Python workers. Each message to one is a detached command, so a call survives a lost
//! link, is made at most once, and ends with its job.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use push_compiler::{Bundle, Call, Callee, WORKER_CLIENT, WorkerMessage};
use push_transport::{Command, End};
use push_value::{Map, Value, fnmatch, map};

use super::tool::{NOT_FOUND, stdout_of};
use super::{Host, Returned};
use crate::fs::Digest;
use crate::result::Error;

/// The built-in functions that a host may have the controller call. They tell it only of itself.
const SERVED: [&str; 6] =
    ["config.get", "event.*", "grains.*", "mine.get", "pillar.*", "test.ping"];
/// The settings of the master that a host sees. The others may hold its secrets.
const SHARED_SETTINGS: [&str; 9] = [
    "saltenv",
    "pillarenv",
    "renderer",
    "jinja_*",
    "grains_deep_merge",
    "hash_type",
    "pillar_merge_lists",
    "pillar_source_merging_strategy",
    "use_superseded",
];

/// The status of the worker's client under a Python that is too old. It prints the version.
const TOO_OLD: i32 = 3;

/// The grains that only Salt's own code gives.
#[rustfmt::skip]
const SALTS_GRAINS: [&str; 14] = [
    "ca_truststore", "cwd", "efi-secure-boot", "fibre_channel_host", "fqdns", "gpus", "master",
    "num_gpus", "package", "pid", "pythonpath", "saltpath", "transactional", "zmqversion",
];

/// Why the host cannot run a worker.
#[derive(Debug, thiserror::Error)]
enum NoPython {
    #[error("Salt needs Python 3.10 or later, and the host has no python3")]
    Missing,
    #[error("Salt needs Python 3.10 or later on the host, whose python3 is {0}")]
    TooOld(String),
}

#[derive(Default)]
struct Workers {
    /// The folders of those with no call. Only parallel states make a second.
    idle: Mutex<Vec<PathBuf>>,
    /// The functions that are known to load.
    loaded: Mutex<HashSet<String>>,
    has_written_states: AtomicBool,
    salts_grains: tokio::sync::OnceCell<Value>,
}

impl Host {
    pub(crate) async fn call_in_python(
        &self,
        function: &str,
        call: Call,
    ) -> Result<Returned, Error> {
        let answer =
            self.ask_worker("call", call.into_details(function), self.is_dry_run()).await?;
        Ok(Returned::from_worker(answer))
    }

    /// Calls one of Salt's runners, or of the tree's, on the controller.
    pub(crate) async fn call_runner(&self, function: &str, call: Call) -> Result<Returned, Error> {
        let request = call.into_details(function);
        let answer =
            self.render_online(|renderer, host| Ok(renderer.ask_salt(host, "runner", request)?));
        Ok(Returned::from_worker(answer.await?))
    }

    pub(super) fn has_loaded(&self, function: &str) -> bool {
        self.per_run::<Workers>().loaded.lock().contains(function)
    }

    /// Whether the module of a Python function loads here.
    pub(super) async fn can_load(&self, function: &str) -> Result<bool, Error> {
        let obstacle =
            self.ask_worker("obstacle", map! { "function" => function }, self.is_dry_run()).await?;
        if obstacle.is_null() {
            self.per_run::<Workers>().loaded.lock().insert(function.to_owned());
        } else if let Some(path) = self.renderer.tree().python().function_provider(function) {
            self.renderer.warn(format!("{}: {path}: {obstacle}", self.renderer.id()));
        }
        Ok(obstacle.is_null())
    }

    pub(super) async fn render_in_worker(&self, request: Map) -> Result<Value, Error> {
        self.per_run::<Workers>().has_written_states.store(true, Ordering::Relaxed);
        self.ask_worker("render", request, self.is_dry_run()).await
    }

    /// Whether what is being called may be of the host's own choosing.
    pub(crate) fn may_be_caller(&self) -> bool {
        self.is_caller || self.per_run::<Workers>().has_written_states.load(Ordering::Relaxed)
    }

    /// Calls a function that the host itself has asked for. All but a few run on that host.
    pub async fn call_for_host(&self, function: &str, call: Call) -> Result<(Value, i32), Error> {
        if self.is_served(function) {
            return Self { is_caller: true, ..self.clone() }.call_with_status(function, call).await;
        }
        self.call_in_python(function, call).await.map(|it| (it.value, it.retcode))
    }

    fn is_served(&self, function: &str) -> bool {
        SERVED.iter().any(|pattern| fnmatch(pattern, function))
            && matches!(self.resolver.resolve(function), Some(Callee::Controller(_) | Callee::Host))
    }

    /// Adds the grains of the tree's `_grains/`, unless that has been done.
    pub async fn load_tree_grains(&self) -> Result<(), Error> {
        let has_some = self.renderer.tree().has_python_grains();
        if has_some.map_err(|problem| Error::Refused(vec![problem]))?
            && !self.grains.includes_trees()
        {
            let grains = self.converse("grains", Map::new(), self.is_dry_run()).await?;
            let grains = grains.map_err(Error::failed)?;
            self.grains.add_trees(grains.as_map().cloned().unwrap_or_default());
        }
        Ok(())
    }

    /// A grain from push's own probes, or else from Salt's code.
    pub(super) async fn grain(&self, name: &str) -> Result<Option<Value>, Error> {
        if !self.leaves_grain_to_salt(name) {
            return self.grains.fetch(name).await;
        }
        let read = async || {
            self.load_tree_grains().await?;
            let grains = self.converse("core_grains", Map::new(), self.is_dry_run()).await?;
            // A host that cannot run Salt lacks them.
            Ok::<_, Error>(grains.unwrap_or_default())
        };
        let workers = self.per_run::<Workers>();
        let grains = workers.salts_grains.get_or_try_init(read).await?;
        Ok(grains.as_map().and_then(|grains| grains.get(name).cloned()))
    }

    /// Whether [`Self::grain`] can answer without asking the host.
    pub(super) fn knows_grain(&self, name: &str) -> bool {
        self.grains.is_known(name) && !self.leaves_grain_to_salt(name)
    }

    fn leaves_grain_to_salt(&self, name: &str) -> bool {
        SALTS_GRAINS.contains(&name)
            && self.grains.get(name).is_none()
            && self.renderer.tree().salt().is_installed()
    }

    pub(crate) async fn ask_worker(
        &self,
        op: &str,
        request: Map,
        is_test: bool,
    ) -> Result<Value, Error> {
        self.load_tree_grains().await?;
        self.converse(op, request, is_test).await?.map_err(Error::failed)
    }

    /// Answers the worker's questions until it has a result. One of them may lead back here.
    fn converse<'a>(
        &'a self,
        op: &'a str,
        mut request: Map,
        is_test: bool,
    ) -> BoxFuture<'a, Result<Result<Value, NoPython>, Error>> {
        let conversation = async move {
            let tree = self.renderer.tree().clone();
            let bundle = tokio::task::spawn_blocking(move || tree.salt().bundle());
            let bundle = bundle.await.map_err(Error::failed)?.map_err(Error::failed)?;
            let view = self.view(is_test).await?;
            let digest = Digest::of(&WorkerMessage::encode(&view).map_err(Error::Failed)?);
            request.extend(map! { "op" => op, "view" => digest.to_hex() });

            let workers = self.per_run::<Workers>();
            let idle = workers.idle.lock().pop();
            let folder = match idle {
                Some(folder) => folder,
                None => self.scratch_path().await?,
            };
            let result = loop {
                let answer = match self.exchange(&bundle, &folder, &request).await {
                    Err(error) => break Err(error),
                    Ok(Err(no_python)) => break Ok(Err(no_python)),
                    Ok(Ok(WorkerMessage::Value(value))) => break Ok(Ok(value)),
                    Ok(Ok(WorkerMessage::Error(text))) => break Err(Error::Failed(text)),
                    Ok(Ok(WorkerMessage::Question(question, details))) => match &*question {
                        "bundle" => {
                            self.send_file(
                                &bundle.path,
                                Path::new(&format!("{}.zip", folder.display())),
                            )
                            .await?;
                            continue;
                        }
                        "view" => Ok(view.clone().into()),
                        "call" => self.answer_call(&details).await,
                        _ => self.renderer.tree().serve(&question, &details),
                    },
                };
                request = WorkerMessage::answering(answer);
            };
            workers.idle.lock().push(folder);
            result
        };
        conversation.boxed()
    }

    async fn answer_call(&self, details: &Map) -> Result<Value, String> {
        let (function, call) = Call::from_details(details);
        if !self.is_served(&function) {
            return Err(format!(
                "{function} needs Salt's master, and push does not stand in for it"
            ));
        }
        let result = self.call_for_host(&function, call).await;
        result.map(|(value, _)| value).map_err(|error| error.to_string())
    }

    /// All that a worker knows of its host and its job.
    async fn view(&self, is_test: bool) -> Result<Map, Error> {
        let mut opts = self.renderer.opts().clone();
        opts.retain(|key, _| {
            SHARED_SETTINGS.iter().any(|pattern| fnmatch(pattern, &key.to_string()))
        });
        opts.extend(self.renderer.minion_opts().clone());
        opts.extend(map! { "id" => self.renderer.id(), "test" => is_test });
        let environment: Map = self.environment.variables().clone().into_iter().collect();
        let (grains, pillar) = (self.grains.fetch_all().await?, self.renderer.pillar().clone());
        Ok(
            map! { "opts" => opts, "grains" => grains, "pillar" => pillar, "environment" => environment },
        )
    }

    async fn exchange(
        &self,
        bundle: &Bundle,
        folder: &Path,
        message: &Map,
    ) -> Result<Result<WorkerMessage, NoPython>, Error> {
        let unpacked = self.cache_folder().join("salt").join(&bundle.digest);
        let client = Command::program("python3")
            .args(["-ISc", WORKER_CLIENT])
            .args([&*unpacked, folder].map(|path| path.as_os_str().as_bytes()))
            .stdin(WorkerMessage::encode(message).map_err(Error::Failed)?);
        let output = self.run(&client.keyed_by_index()).await?;
        match output.end {
            End::Exited(NOT_FOUND) => Ok(Err(NoPython::Missing)),
            End::Exited(TOO_OLD) => {
                Ok(Err(NoPython::TooOld(String::from_utf8_lossy(&output.stdout).trim().to_owned())))
            }
            _ if output.truncated => Err(Error::failed(
                "the Python worker's answer is longer than a command's output may be",
            )),
            _ => {
                WorkerMessage::decode(stdout_of(output)?.as_bytes()).map(Ok).map_err(Error::Failed)
            }
        }
    }
}
