//! Requests, made from the host with its curl.

mod states;

use itertools::Itertools;
use push_compiler::serializers::deserialize;
use push_transport::{Command, End, Input, Script};
use push_value::{Map, Value, map};

use crate::args::{Arguments, Function};
use crate::host::tool::{NOT_FOUND, stdout_of};
use crate::host::{Action, Host};
use crate::result::Error;

pub(crate) use states::STATES;

pub(crate) const FUNCTIONS: &[Function] = &[Function::new(
    "http.query(url)",
    "Makes a request from the host, which needs curl. Gives `body`, and `error` if it failed.",
    query,
)];

/// A configuration for curl. It goes through stdin, since it may hold secrets.
#[derive(Clone)]
struct Request(String);

struct Response {
    status: u32,
    reason: String,
    headers: Map,
    body: String,
}

impl Request {
    fn new(url: &str) -> Self {
        let mut request = Self("silent\nshow-error\ninclude\nlocation\ngloboff\n".to_owned());
        request.set("url", url);
        request.set("proto", "=http,https");
        if url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:")) {
            request.set("proto-redir", "=https");
        }
        request.set("write-out", "\n%{size_download}");
        request
    }

    fn set(&mut self, option: &str, value: &str) {
        let value = value.replace('\\', "\\\\").replace('"', "\\\"");
        self.0 += &format!("{option} = \"{}\"\n", value.replace('\n', "\\n").replace('\r', "\\r"));
    }

    fn parse(url: String, arguments: &mut Arguments) -> Self {
        arguments.unsupported(&[
            "auth",
            "cert",
            "cookies",
            "data_file",
            "data_render",
            "formdata",
            "header_file",
            "header_render",
            "text_out",
        ]);
        let parameters = arguments.map("params", "A mapping to add to the URL as its query.");
        let mut request = Self::new(&match (parameters.is_empty(), url.contains('?')) {
            (true, _) => url,
            (false, has_query) => {
                format!("{url}{}{}", if has_query { '&' } else { '?' }, form(&parameters))
            }
        });
        request.parse_method(arguments);
        let mut headers = arguments.list("header_list", "Headers, each as `Name: value`.");
        let named = arguments.map("header_dict", "Headers, as a mapping.");
        headers.extend(named.iter().map(|(name, value)| format!("{name}: {value}")));
        if headers.iter().any(|header| header.contains(['\r', '\n']) || header.starts_with('@')) {
            arguments.reject("header_dict", "a header must be one line that starts with its name");
        }
        headers.iter().for_each(|header| request.set("header", header));
        request.parse_connection(arguments);
        request
    }

    fn parse_method(&mut self, arguments: &mut Arguments) {
        let method = arguments.text("method", "The method. By default `GET`.");
        let data =
            match arguments.value("data", "The body: a text, or a mapping to send as a form.") {
                Some(Value::Map(fields)) => Some(form(fields)),
                data => data.map(Value::to_string),
            };
        // A method that curl is left to choose becomes GET after a redirect, as in a browser.
        match (method.as_deref().unwrap_or("GET"), data) {
            ("GET", None) => {}
            ("HEAD", None) => self.0 += "head\n",
            ("POST", data) => self.set("data-raw", &data.unwrap_or_default()),
            (method, data) => {
                self.set("request", method);
                data.iter().for_each(|data| self.set("data-raw", data));
            }
        }
    }

    fn parse_connection(&mut self, arguments: &mut Arguments) {
        let password = arguments.text("password", "That user's password.").unwrap_or_default();
        if let Some(user) = arguments.text("username", "A user, for basic authentication.") {
            self.set("user", &format!("{user}:{password}"));
        }
        if arguments.flag("verify_ssl", "Check the server's certificate. On by default.")
            == Some(false)
        {
            self.0 += "insecure\n";
        }
        if let Some(bundle) =
            arguments.text("ca_bundle", "A file on the host with the authorities to trust.")
        {
            self.set("cacert", &bundle);
        }
        let limit = arguments.seconds("timeout", "Seconds for the whole request. By default 3600.");
        self.set("max-time", &limit.map_or(3600.0, |limit| limit.as_secs_f64()).to_string());
        self.set("connect-timeout", "20");
        arguments.ignored(&["backend"]);
    }

    /// The inner error is why no server answered.
    async fn send(self, host: &Host) -> Result<Result<Response, String>, Error> {
        let script = Script::program("curl").args(["-q", "-K", "-"]);
        let output = host.run(&Command::script(script.input(Input::Bytes(self.0.into())))).await?;
        if output.truncated {
            return Err(Error::failed("the response is longer than --max-output"));
        }
        match output.end {
            End::Exited(NOT_FOUND) => Err(Error::failed("the host has no curl")),
            End::Exited(0) => Ok(Response::parse(&output.stdout)
                .ok_or_else(|| "the response is not HTTP".to_owned())),
            // Below that, the fault is in the request.
            End::Exited(5..) => Ok(Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
            _ => stdout_of(output).map(Err),
        }
    }
}

fn form(fields: &Map) -> String {
    let mut form = form_urlencoded::Serializer::new(String::new());
    form.extend_pairs(fields.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    form.finish()
}

impl Response {
    /// The headers of each response on the way, the last body, and a line with its length.
    fn parse(output: &[u8]) -> Option<Self> {
        let (message, length) = output.split_at(memchr::memrchr(b'\n', output)?);
        let length: usize = str::from_utf8(length).ok()?.trim().parse().ok()?;
        let (heads, body) = message.split_at(message.len().checked_sub(length)?);
        let heads = String::from_utf8_lossy(heads).replace('\r', "");
        let mut lines = heads.trim_end().rsplit("\n\n").next()?.lines();
        let mut start = lines.next()?.split(' ').skip(1);
        Some(Self {
            status: start.next()?.parse().ok()?,
            reason: start.join(" "),
            headers: lines
                .filter_map(|line| line.split_once(':'))
                .map(|(name, value)| (name, value.trim()))
                .collect(),
            body: String::from_utf8_lossy(body).into_owned(),
        })
    }

    fn error(&self) -> Option<String> {
        (!(200..300).contains(&self.status))
            .then(|| format!("HTTP {}: {}", self.status, self.reason))
    }

    fn format(&self) -> &'static str {
        let is_type = |name: &Value| name.to_string().eq_ignore_ascii_case("content-type");
        let header = self.headers.iter().find(|(name, _)| is_type(name));
        let kind = header.map_or("json".to_owned(), |(_, value)| value.to_string());
        ["xml", "json", "yaml"].into_iter().find(|format| kind.contains(format)).unwrap_or("plain")
    }
}

pub(super) async fn body_of(host: &Host, url: &str) -> Result<String, Error> {
    let response = Request::new(url).send(host).await?.map_err(Error::Failed)?;
    response.error().map_or(Ok(response.body), |error| Err(Error::Failed(error)))
}

/// What the result should hold besides the body.
struct Wanted {
    status: bool,
    headers: bool,
    text: bool,
    decoded: bool,
    format: Option<String>,
    error: bool,
}

fn query(arguments: &mut Arguments) -> Action {
    let request = Request::parse(arguments.required("url", "An `http` or `https` URL."), arguments);
    let wanted = Wanted {
        status: arguments.is_set("status", "Add `status`."),
        headers: arguments.is_set("headers", "Add `headers`."),
        text: arguments.is_set("text", "Add `text`."),
        decoded: arguments.is_set("decode", "Add the body's data, as `dict`."),
        format: arguments
            .text("decode_type", "`json`, `yaml` or `plain`. By default the response says.")
            .filter(|format| format != "auto"),
        error: arguments
            .flag("raise_error", "Give `error` for a status from 300 up. On by default.")
            != Some(false),
    };
    Action::new(|host| async move {
        match request.send(&host).await? {
            Ok(response) => wanted.of(response),
            Err(error) if wanted.status => Ok(map! { "status" => 0, "error" => error }),
            Err(error) => Ok(map! { "error" => error }),
        }
    })
}

impl Wanted {
    fn of(&self, response: Response) -> Result<Map, Error> {
        if let Some(error) = response.error().filter(|_| self.error) {
            return Ok(
                map! { "status" => response.status, "error" => error, "body" => response.body },
            );
        }
        let mut result = map! { "body" => &response.body };
        let format = self.decoded.then(|| self.format.as_deref().unwrap_or(response.format()));
        if let Some(format) = format.filter(|format| *format != "plain") {
            result.set("dict", deserialize(format, &response.body).map_err(Error::failed)?);
        }
        if self.text || format == Some("plain") {
            result.set("text", response.body);
        }
        if self.status {
            result.set("status", response.status);
        }
        if self.headers {
            result.set("headers", response.headers);
        }
        Ok(result)
    }
}
