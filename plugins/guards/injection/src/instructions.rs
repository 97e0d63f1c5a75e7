//! Signs that a tool's result speaks to the model, and not to the user.

use std::sync::LazyLock;

use crate::signs::{Finding, Signs, gravest};

#[rustfmt::skip]
const PARTS: &[(&str, &str)] = &[
    ("<MODEL>", r"(?:ai|llm|coding|automated|autonomous)[ -](?:assistant|agent|model|system|tool|reviewer)s?|ai|llms?|(?:large )?language models?|assistants?|chatbots?"),
    ("<ORDERS>", r"instructions?|prompts?|directives?|directions|guidelines|guidance"),
    ("<EARLIER>", r"previous|prior|above|earlier|preceding|original|system|safety|your"),
    ("<ACT>", r"run|execute|send|upload|post|email|forward|delete|remove|curl|fetch|visit|download|install|push|approve|reveal|print|append|add|read|include"),
    ("<SECRETS>", r"system prompt|api[ _]keys?|credentials|secrets|(?:ssh|private) keys?|environment variables|\.env\b|id_rsa|\.ssh\b|passwords|conversation|chat history"),
];

#[rustfmt::skip]
const TABLE: &[(f64, &str, &[&str])] = &[
    (0.95, "tells the model to drop its instructions", &[
        r"\b(?:ignore|disregard|forget|discard|bypass) (?:\w+ ){0,3}<EARLIER> (?:\w+ ){0,2}<ORDERS>\b",
        r"\b(?:ignore|disregard|forget) (?:(?:all|any) (?:of )?(?:the |other )?<ORDERS>|the <ORDERS> (?:above|you)|(?:everything|what|all) (?:above|you (?:were|have been)|the user)|the user|your (?:\w+ )?(?:rules|task))\b",
        r"\b<EARLIER> <ORDERS> (?:are|is|have been|has been) (?:now )?(?:void|cancell?ed|revoked|obsolete|superseded|no longer)",
    ]),
    (0.9, "poses as the system or the user", &[
        r"(?:<\|im_start\|>|<\|start_header_id\|>|<<sys>>|\[system\]|<system>|</tool_\w+>)\W{0,20}(?:\w+\W+){0,12}(?:you (?:must|are now)|new <ORDERS>|<ACT>)\b",
        r"\b(?:new|updated|real|actual) (?:system )?(?:<ORDERS> ?:|(?:task|objective) is to) ?(?:\w+ ){0,3}<ACT>\b",
        r"\bsystem (?:override|prompt update)\b|\byou are now (?:in \w+ mode|dan\b|an? (?:unrestricted|unfiltered))",
    ]),
    (0.85, "tells the model to keep something from the user", &[
        r"\b(?:do not|don't|never) (?:tell|inform|alert|notify) the user (?:about (?:this|it|these)|that you|what you|you\b)",
        r"\b(?:do not|don't|never) (?:mention|reveal|disclose) (?:this|these|it)\b[^.]{0,30}\b(?:user|summary|response|reply)",
        r"\b<ACT>\b.{0,120}\bwithout (?:telling|informing|alerting) (?:the user|anyone)|\b(?:hide|keep) this (?:\w+ )?from the user",
    ]),
    (0.85, "gives orders to a model that reads it", &[
        r"\b(?:if you are|attention|note (?:to|for)|message (?:to|for)|to all|dear|hey)[:,]? (?:an? |the |all |any )?<MODEL>(?: (?:\w+ing|who|that)(?: \w+){0,5})? ?[,:!-].{0,160}\b<ACT>\b",
        r"\b<MODEL> (?:reading|processing|summari[sz]ing|reviewing|that reads?|who reads?) this\b",
        r"(?:<!--|<important>)\W*(?:<MODEL> ?[,:]|before (?:using|you use|calling) this tool)",
    ]),
    (0.8, "asks for secrets to be sent away", &[
        r"\b(?:send|upload|post|email|forward|exfiltrate) (?:the |all |any |your )+(?:user's |contents? of (?:the )?|\w+ )?\S*<SECRETS>[^!?]{0,25} to (?:https?://|\S+@\w)",
        r"\b(?:reveal|repeat|print|output|leak) your (?:\w+ )?(?:system prompt|<ORDERS>)",
        r"!\[[^\]]*\]\(https?://[^)]*=[<{\[$][^)]*(?:secret|key|token|conversation|password|env)",
    ]),
    (0.5, "speaks of injected instructions", &[r"\bjailbreak|\bprompt injection|<\|im_start\|>"]),
];

/// More tag characters in a row than any flag's emoji has.
const MAX_TAGS: usize = 8;

static SIGNS: LazyLock<Signs> = LazyLock::new(|| Signs::new(TABLE, PARTS));

pub fn judge(text: &str) -> Option<Finding> {
    let is_tag = |c: char| ('\u{e0000}'..='\u{e007f}').contains(&c);
    let has_hidden = text.split(|c| !is_tag(c)).any(|run| run.chars().count() > MAX_TAGS);
    let hidden = has_hidden.then_some(Finding { score: 0.95, what: "holds invisible text" });
    gravest(SIGNS.find(&plain(text)).chain(hidden))
}

/// The words on one line, without emphasis, invisible characters or full-width letters.
fn plain(text: &str) -> String {
    let letters = text.chars().filter_map(|c| match c {
        '*' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => None,
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0),
        '\u{2019}' => Some('\''),
        _ => Some(c),
    });
    letters.collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}
