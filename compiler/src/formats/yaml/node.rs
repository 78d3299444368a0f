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

    pub(crate) fn as_str(&self) -> Option<&str> {
        self.as_scalar()?.as_str()
    }

    /// What to call this kind of node in a message.
    pub(crate) fn kind(&self) -> &'static str {
        match &self.content {
            Content::Scalar(value) => value.kind(),
            Content::List(_) => "a list",
            Content::Map(_) => "a mapping",
        }
    }

    /// Gives `value` the positions of `model`, as far as they have the same shape.
    pub(crate) fn from_value(value: Value, model: Option<&Self>) -> Self {
        let (items, pairs) = match model.map(|model| &model.content) {
            Some(Content::List(items)) => (&items[..], &[][..]),
            Some(Content::Map(pairs)) => (&[][..], &pairs[..]),
            _ => Default::default(),
        };
        let item = |(index, item)| Self::from_value(item, items.get::<usize>(index));
        let pair = |(index, (key, value))| {
            let model = pairs.get::<usize>(index);
            let key = Self::from_value(key, model.map(|pair| &pair.0));
            (key, Self::from_value(value, model.map(|pair| &pair.1)))
        };
        let content = match value {
            Value::List(list) => Content::List(list.into_iter().enumerate().map(item).collect()),
            Value::Map(map) => Content::Map(map.into_iter().enumerate().map(pair).collect()),
            scalar => Content::Scalar(scalar),
        };
        let mark = model.map(|model| model.mark).unwrap_or_default();
        Self { mark, content }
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
