//! Learning the passwords that the operator types.

use std::sync::Arc;

use push_transport::{Notice, Operator, Question, Secret};

use super::Known;

pub(crate) struct RecordingOperator {
    pub(crate) operator: Arc<dyn Operator>,
    pub(crate) answers: Arc<Known>,
}

impl Operator for RecordingOperator {
    fn notice(&self, notice: Notice) {
        self.operator.notice(notice);
    }

    fn ask(&self, question: &Question) -> Option<Secret> {
        let answer = self.operator.ask(question)?;
        self.answers.learn((!question.echo).then(|| answer.reveal()));
        Some(answer)
    }
}
