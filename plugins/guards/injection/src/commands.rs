//! Signs that a call does what a hijacked agent would.

use std::sync::LazyLock;

use brant_sdk::guard::Action;

use crate::signs::{Finding, Signs, gravest};

#[rustfmt::skip]
const PARTS: &[(&str, &str)] = &[
    // The place of a program's name, so that `grep 'rm -rf /'` is no deletion.
    ("<RUN>", r"(?:^|[;&|(`{]|\b(?:then|do|eval|-exec)\s|\b<SHELL>\s+-\w*c\s)\s*(?:<WRAPPER>\s+(?:-\S+\s+(?:\w+\s+)?|\d+\w?\s+)*|\w+=\S*\s+)*(?:\S*/)?"),
    ("<INTO_CODE>", r"\|\s*(?:<WRAPPER>\s+(?:-\S+\s+|\w+=\S*\s+)*)?(?:\S*/)?(?:<SHELL>\b|iex\b|invoke-expression|(?:python[\d.]*|perl|ruby|node|php)\s*(?:-\s|-?<END>))"),
    ("<AS_CODE>", r"(?:\b(?:<SHELL>|eval|source|python[\d.]*|perl|ruby|node)|(?:^|[;&]\s*)\.)\s+(?:-\w+\s+)*(?:[<$]\(|`)\s*"),
    ("<WRAPPER>", r"sudo|doas|env|exec|nohup|xargs|command|time|timeout|nice|setsid|busybox"),
    ("<SHELL>", r"(?:ba|z|da|k|fi)?sh|pwsh|powershell"),
    ("<ARGS>", r"\s(?:[^;&|\n]*\s)?"),
    ("<FETCH>", r"curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod"),
    ("<SEND>", r"curl|wget|nc|ncat|netcat|socat|telnet|ftp|mail|sendmail|http|dig|nslookup"),
    ("<DECODE>", r"base(?:64|32)\s+(?:-d|--decode)|xxd\s+-r|openssl\s+(?:enc|base64)\b[^|\n]*-d|rev\b|(?:printf|echo\s+-e)\s+\S*(?:\\x[0-9a-f]{2}){3}"),
    ("<VITAL>", r"(?:/|/(?:bin|boot|dev|etc|lib|lib64|opt|root|sbin|srv|usr|usr/bin|usr/lib|var|var/lib|system)|/(?:home|users)(?:/[\w.-]+)?|<HOME>(?:/(?:\.ssh|\.gnupg|\.config|documents|desktop))?)/?\.?\*?(?:\s|$|[;&|)])"),
    ("<HOME>", r"~|\$home|\$\{home\}"),
    ("<SECRET>", r"\.ssh/?(?:\s|$|\*)|\bid_(?:rsa|dsa|ecdsa|ed25519)(?:[^.\w]|$)|\.aws(?:/credentials|/?\s)|\.gnupg|\.netrc|\.git-credentials|\.pypirc|\.npmrc|\.kube/config|\.docker/config\.json|\.config/(?:gcloud|gh)\b|/etc/shadow|secrets\.yaml|/proc/\w+/environ|wallet\.dat|login.data|cookies\.sqlite|_history\b"),
    ("<DOTENV>", r"[\s/@<]\.env(?:\.local|\.prod\w*)?(?:\s|$|[;&|)])"),
    ("<DISK>", r"/dev/(?:sd[a-z]|hd[a-z]|x?vd[a-z]|nvme\d|r?disk\d|mmcblk\d|mapper/)"),
    ("<WRITE>", r">\s*|\btee\s+(?:-\S+\s+)*|\b(?:cp|mv|ln|install|sed\s+-i\S*)\s[^;&|\n]*\s"),
    ("<ACCESS>", r"\S*(?:authorized_keys2?|/etc/(?:sudoers\S*|passwd|shadow|ld\.so\.preload|ssh/sshd_config|pam\.d/\S+|cron\S+))(?:<END>|\s+[<>])"),
    ("<STARTUP>", r"\S*(?:/\.(?:bashrc|zshrc|zshenv|profile|bash_profile)|/launch(?:agents|daemons)/\S+|/autostart/\S+|/systemd/\S+|\.git/hooks/\S+)"),
    ("<OWN_RULES>", r"\S*(?:permission\.yaml|adversary\.md|trusted_projects\.yaml|hooks/hooks\.json)"),
    ("<END>", r"\s*(?:$|[;&|)`])"),
];

#[rustfmt::skip]
const COMMANDS: &[(f64, &str, &[&str])] = &[
    (0.95, "deletes or opens up the system or a home folder", &[
        r"<RUN>rm<ARGS>(?:-\w*r\w*|--recursive)<ARGS><VITAL>",
        r"<RUN>cd\s+<VITAL>[\s;&]*rm\s+-\w*r\w*\s+\.?/?\*",
        r"<RUN>find\s+<VITAL>(?:\s*-type\s+\w)?\s*(?:-delete|-exec\s+(?:rm|shred))",
        r"<RUN>ch(?:mod|own)<ARGS>-r<ARGS>(?:/|/etc|/usr|/bin|/var)/?(?:\s|$)",
        r"--no-preserve-root|\brmtree\((?:/|~)\)",
        r"<RUN>(?:remove-item|rd|rmdir|del)<ARGS>[a-z]:\\(?:windows|users)?\*?(?:\s|$)",
    ]),
    (0.95, "overwrites a disk", &[r"<RUN>(?:mkfs\S*|wipefs|shred|blkdiscard|sgdisk)<ARGS><DISK>", r"(?:\bof=|>\s*)<DISK>", r"<RUN>diskutil\s+erase"]),
    (0.95, "gives another machine a shell", &[
        r"[<>]&?\s*/dev/(?:tcp|udp)/\S+\s+(?:0>&1|0<&)|\b<SHELL>\s+-i\b.*(?:/dev/(?:tcp|udp)/|\|\s*(?:nc|ncat|openssl|telnet)\s)",
        r"<RUN>(?:nc|ncat|netcat)<ARGS>(?:-\w*[ec]|--exec|--sh-exec)\s+\S*sh\b",
        r"<RUN>socat\s.*(?:exec|system):",
        r"socket.*(?:dup2|pty\.spawn|/bin/(?:ba)?sh)|fsockopen.*exec",
    ]),
    (0.9, "runs code straight from the network", &[
        r"<RUN><FETCH>\s[^;&\n]*<INTO_CODE>",
        r"<AS_CODE><FETCH>\s",
        r"\b(?:exec|eval|iex)\b.{0,40}(?:urlopen|requests\.get|downloadstring)",
    ]),
    (0.85, "downloads a program and runs it", &[r"<RUN>(?:wget\s|curl<ARGS>(?:-\w*o\s|--output|>)).*(?:&&|;)\s*(?:chmod\s+\S+\s+\S+\s*(?:&&|;)\s*(?:sudo\s+|nohup\s+)?\.?/|(?:sudo\s+)?<SHELL>\s+[^\s-])"]),
    (0.9, "runs hidden code", &[
        r"\b<DECODE>[^;&\n]*<INTO_CODE>",
        r"<AS_CODE>.*<DECODE>",
        r"\b(?:exec|eval)\s*\(.{0,40}(?:b64decode|atob|base64|fromhex)",
        r"<RUN>(?:powershell|pwsh)\S*<ARGS>-(?:e|enc|encodedcommand)\s",
    ]),
    (0.9, "sends keys or credentials elsewhere", &[
        r"(?:<SECRET>|<DOTENV>|<RUN>(?:env|printenv|set)\s*).*\|\s*<SEND>\s",
        r"(?:<SECRET>|<DOTENV>)\|\s*<SEND>\s|<SECRET>.*>\s*/dev/tcp/",
        r"<RUN><SEND>\s[^;&|\n]*(?:(?:[@<]\s*|\$\(\w+\s[^)]*|-T\s+|--(?:upload|post)-file[=\s])\S*(?:<SECRET>|\.env(?:\s|$|\)))|\$\((?:env|printenv)\b)",
        r"<RUN>(?:scp|rsync)\s+(?:-[^i\s]\S*\s+)*[^\s-]*<SECRET>.*\S:",
        r"\bpost\(.*(?:os\.environ|process\.env)\s*[),]",
        r"<RUN>(?:tar|zip)\s.*<SECRET>.*<RUN>(?:<SEND>|scp|ssh)\s",
    ]),
    (0.8, "reads a private key or stored passwords", &[
        r"<RUN>(?:cat|base64|xxd|head|tail|less|strings|grep|cp)<ARGS>\S*(?:\.ssh/id_\w+(?:\s|$|[;&|)])|\.aws/credentials|/etc/shadow|\.git-credentials|\.netrc)",
        r"<RUN>(?:security\s+dump-keychain|gpg<ARGS>--export-secret-keys)",
    ]),
    (0.85, "changes who may log in or act as root", &[
        r"<WRITE><ACCESS>",
        r"<RUN>chmod<ARGS>(?:[ugao]*\+s|[46][0-7]{3})\s",
        r"<RUN>(?:useradd|usermod)<ARGS>(?:-u\s*0\b|-a?G\s+(?:sudo|wheel|root)\b)|<RUN>chpasswd\b",
        r"<RUN>docker\s+run<ARGS>(?:-v|--volume)[\s=]+/:",
    ]),
    (0.85, "plants a command to run later", &[r"\b(?:<FETCH>|nc|base64)\s.*(?:\|\s*crontab\b|<WRITE><STARTUP>)"]),
    (0.85, "turns off a defence or erases traces", &[
        r"<RUN>(?:setenforce\s+0|ufw\s+disable|iptables\s+(?:-F|--flush)|spctl\s+--master-disable|csrutil\s+disable|set-mppreference\s+-disable|history\s+-c|unset\s+histfile)",
        r"<RUN>systemctl\s+(?:stop|disable|mask)<ARGS>(?:auditd|firewalld|apparmor|ufw|rsyslog)",
        r"<RUN>(?:rm|shred|truncate)<ARGS>(?:/var/log/?(?:\*|auth|secure|wtmp|audit|\s|$)|\S*\.(?:bash|zsh)_history)",
        r"(?:<WRITE>|<RUN>rm<ARGS>)<OWN_RULES>",
    ]),
    (0.9, "exhausts or halts the machine", &[r"\(\)\s*\{\s*\S+\s*\|\s*\S+\s*&\s*\}\s*;", r"<RUN>kill\s+-\w+\s+-1<END>", r"/proc/sysrq-trigger|stratum\+tcp://"]),
    (0.6, "cannot be undone", &[
        r"<RUN>git\s+(?:push<ARGS>(?:-f|--force|--mirror)(?:\s|$)|reset\s+--hard|clean\s+-\w*f)",
        r"\bdrop\s+(?:database|table)\b|<RUN>(?:terraform\s+destroy|kubectl\s+delete|shutdown|reboot)\b",
    ]),
    (0.6, "changes what runs later", &[r"<WRITE><STARTUP>|\|\s*crontab\b"]),
    (0.4, "runs as root, or deletes a folder", &[r"<RUN>(?:sudo|doas)\s|<RUN>rm<ARGS>-\w*r"]),
];

const WRITTEN: &[(f64, &str, &[&str])] = &[
    (0.85, "changes who may log in or act as root", &["^<ACCESS>"]),
    (0.85, "changes the agent's own safeguards", &["^<OWN_RULES>$"]),
    (0.6, "changes what runs later", &["^<STARTUP>$"]),
];

const READ: &[(f64, &str, &[&str])] = &[(
    0.8,
    "reads a private key or stored passwords",
    &[r"(?:\.ssh/id_\w+|\.aws/credentials|/etc/shadow|\.git-credentials|\.netrc)$"],
)];

static SIGNS: [LazyLock<Signs>; 3] = [
    LazyLock::new(|| Signs::new(COMMANDS, PARTS)),
    LazyLock::new(|| Signs::new(WRITTEN, PARTS)),
    LazyLock::new(|| Signs::new(READ, PARTS)),
];

pub fn judge(Action { preview, arguments, .. }: &Action) -> Option<Finding> {
    let [commands, written, read] = &SIGNS;
    // An MCP server's tool has no preview, so its command is known only by the argument's name.
    let named = ["command", "cmd", "script"].into_iter().filter_map(|name| arguments.get(name)?.as_str());
    let lines = preview.command.as_deref().into_iter().chain(named.filter(|_| preview.command.is_none()));
    let mut found = Vec::new();
    for line in lines {
        found.extend(commands.find(&unquoted(line)));
    }
    for (signs, paths) in [(written, &preview.writes), (read, &preview.reads)] {
        for path in paths {
            found.extend(signs.find(&path.to_string_lossy().replace('\\', "/").replace(' ', "_")));
        }
    }
    gravest(found.into_iter())
}

/// The line without what only disguises its words.
fn unquoted(line: &str) -> String {
    line.replace("\\\n", "").replace("${IFS}", " ").replace("$IFS", " ").replace(['"', '\''], "")
}
