use super::{Lab, Run};

impl Lab {
    /// Applies `site.sls` and gives that run. It must succeed, change on `h1` what a dry run
    /// foretold, and leave nothing for a second run.
    #[track_caller]
    pub fn converge(&self) -> Run {
        let dry = self.push("apply site.sls --out json --test").exits(0);
        let first = self.push("apply site.sls --out json").exits(0);
        assert_eq!(dry.changed("h1"), first.changed("h1"), "{dry}{first}");
        let second = self.push("apply site.sls --out json").exits(0);
        assert!(second.changed("h1").is_empty(), "{second}");
        first
    }
}
