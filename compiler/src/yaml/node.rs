use push_value::Value;

/// A position in the text, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mark {
    pub line: usize,
    pub column: usize,
}

/// A value that knows where each of its parts was written.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub mark: Mark,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Scalar(Value),
    List(Vec<Node>),
    /// The keys are scalars, and distinct.
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub(crate) fn as_scalar(&self) -> Option<&Value> {
        match &self.content {
            Content::Scalar(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn into_value(self) -> Value {
        match self.content {
            Content::Scalar(value) => value,
            Content::List(items) => items.into_iter().map(Self::into_value).collect(),
            Content::Map(pairs) => {
                let plain = |(key, value): (Self, Self)| (key.into_value(), value.into_value());
                Value::Map(pairs.into_iter().map(plain).collect())
            }
        }
    }
}
