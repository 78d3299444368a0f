//! Messages between push and a Python worker: one line of JSON each.

use push_value::{Map, Value, exact, map};

/// What a worker says. It is only data, and one from a host is not to be trusted.
pub enum WorkerMessage {
    Value(Value),
    Error(String),
    /// It needs something to go on, which these details name.
    Question(String, Map),
}

impl WorkerMessage {
    pub fn decode(line: &[u8]) -> Result<Self, String> {
        let mut message: Map = exact::deserialize(&mut serde_json::Deserializer::from_slice(line))
            .map_err(|error| format!("the Python worker's answer cannot be read: {error}"))?;
        Ok(match (message.swap_remove("ask"), message.swap_remove("error")) {
            (Some(question), _) => Self::Question(question.to_string(), message),
            (None, Some(error)) => Self::Error(error.to_string()),
            (None, None) => Self::Value(message.swap_remove("value").unwrap_or_default()),
        })
    }

    /// A message for a worker.
    pub fn encode(message: &Map) -> Result<Vec<u8>, String> {
        let mut line = Vec::new();
        exact::serialize(message, &mut serde_json::Serializer::new(&mut line))
            .map_err(|error| error.to_string())?;
        line.push(b'\n');
        Ok(line)
    }

    /// The message that answers a question, or refuses it.
    pub fn answering(answer: Result<Value, String>) -> Map {
        match answer {
            Ok(answer) => map! { "answer" => answer },
            Err(reason) => map! { "refusal" => reason },
        }
    }
}
