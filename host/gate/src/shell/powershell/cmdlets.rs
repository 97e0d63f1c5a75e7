//! What well-known cmdlets do, said as the Unix commands that do the same. The rest of the gate knows those.

use super::Reader;
use super::binding::{Argument, Bound, unknown};
use super::expressions::CALLS_DOTNET;
use crate::shell::windows::{self, unix_command, unix_search};
use crate::shell::{Command, Kind, MADE_AT_RUN_TIME, Parsed, REDEFINES, Redirection, Word, aliases, among};

const WRITING: &str = "encoding= exclude= filter= force include= nonewline passthru stream=";
const MOVING: &str = "container exclude= filter= force include= passthru recurse";
const REQUESTING: &str = "body= contenttype= headers= infile= maximumredirection= method= outfile= passthru \
    skiphttperrorcheck timeoutsec= usebasicparsing useragent=";

/// Each with the parameters that need no name, and the others. `=` marks one that takes a value.
const PARAMETERS: [(&str, &str, &str); 22] = [
    ("add-content", "path value", WRITING),
    ("clear-content", "path", WRITING),
    ("compress-archive", "path destinationpath", "compressionlevel= force passthru update"),
    ("copy-item", "path destination", MOVING),
    ("expand-archive", "path destinationpath", "force passthru"),
    ("export-csv", "path", "append delimiter= encoding= force inputobject= noclobber notypeinformation"),
    ("get-childitem", "path filter", "depth= directory exclude= file force hidden include= name recurse s"),
    ("get-content", "path", "encoding= exclude= filter= first= force head= include= last= raw tail= totalcount= wait"),
    ("get-item", "path", "exclude= filter= force include="),
    ("invoke-expression", "command", ""),
    ("invoke-webrequest", "uri", REQUESTING),
    ("mkdir", "path", "force name="),
    ("move-item", "path destination", MOVING),
    ("new-item", "path", "force itemtype= name= target= type= value="),
    ("out-file", "filepath encoding", "append force inputobject= literalpath= noclobber nonewline path= width="),
    ("remove-item", "path", "exclude= filter= force include= recurse stream="),
    ("rename-item", "path newname", "force passthru"),
    (
        "select-string",
        "pattern path",
        "allmatches casesensitive context= encoding= exclude= include= inputobject= list noemphasis notmatch quiet raw \
         simplematch",
    ),
    ("set-content", "path value", WRITING),
    ("set-location", "path", "passthru stackname="),
    (
        "start-process",
        "filepath argumentlist",
        "args= nonewwindow passthru redirectstandarderror= redirectstandardinput= redirectstandardoutput= verb= wait \
         windowstyle= workingdirectory=",
    ),
    ("tee-object", "filepath", "append encoding= inputobject= literalpath= path= variable="),
];

/// These open no file and change nothing, whatever they are given. A block among their arguments is read by itself.
const PURE: &str = "clear-host compare-object convertfrom-csv convertfrom-json convertto-csv convertto-json \
    foreach-object format-list format-table format-wide get-command get-date get-location get-member get-process \
    get-unique group-object measure-command measure-object out-host out-null out-string select-object sort-object \
    start-sleep where-object write-error write-host write-output write-verbose write-warning";
/// Each with the Unix command that does the like to the same arguments.
const ALIKE: [(&str, &str); 13] = [
    ("convert-path", "realpath"),
    ("export-clixml", "tee"),
    ("format-hex", "cat"),
    ("get-filehash", "sha256sum"),
    ("import-csv", "cat"),
    ("join-path", "realpath"),
    ("pop-location", "popd"),
    ("resolve-path", "realpath"),
    ("set-acl", "touch"),
    ("split-path", "dirname"),
    ("start-transcript", "tee"),
    ("stop-process", "kill"),
    ("test-path", "stat"),
];
/// After these, a name or a path may mean something else.
const REDEFINING: &str = "import-alias new-alias new-psdrive new-variable set-alias set-item set-variable \
    update-typedata";
/// `ForEach-Object NAME` calls the method of that name, if there is one. These are properties.
const PROPERTIES: &str = "basename count directoryname extension filename fullname id length line linenumber matches \
    name path value";
/// On Unix PowerShell leaves these names to the system's programs.
const ALSO_PROGRAMS: &str = "cat cp curl diff kill ls mkdir mv ps rm rmdir sleep sort tee wget";

/// What a command gets through the pipeline.
#[derive(Clone)]
pub enum Input {
    Nothing,
    Text,
    /// The value of an expression, which may be files.
    Values,
    /// The files of a listing: these paths and, if it is recursive, what has one of these names beneath them.
    Files {
        paths: Vec<Word>,
        names: Vec<Word>,
        is_recursive: bool,
    },
}

impl Reader<'_> {
    /// Adds a command to the line, and says what it sends down the pipeline.
    pub(super) fn command(&mut self, name: Word, arguments: Vec<Argument>, input: Input) -> Parsed<Input> {
        let written: Vec<_> =
            [name.clone()].into_iter().chain(arguments.iter().flat_map(|it| it.list.clone())).collect();
        let lower = if name.is_plain() { name.text.to_lowercase() } else { String::new() };
        // As in `Microsoft.PowerShell.Management\Remove-Item`.
        let own = lower.rsplit('\\').next().filter(|last| last.contains('-')).unwrap_or(&lower);
        // With no such program, `content` runs `Get-Content`.
        let getter = Some(format!("get-{own}")).filter(|_| among("childitem content filehash item", own));
        let cmdlet = getter.as_deref().unwrap_or(aliases::cmdlet(own));
        let may_be_program = among(ALSO_PROGRAMS, own);
        let bound = match PARAMETERS.iter().find(|(name, ..)| *name == parameters_as(cmdlet)) {
            Some((_, positional, named)) => Bound::of(&arguments, positional, named),
            None => Bound::default(),
        };
        let is_program = may_be_program && (!cfg!(windows) || bound.is_uncertain || among("curl wget", own));
        let mut twins = if is_program { Vec::new() } else { self.twins(cmdlet, &bound, &arguments, &input)? };
        if is_program && cmdlet == "invoke-webrequest" {
            self.written_by(&bound, "outfile")?;
        }
        let mut command = if twins.is_empty() {
            self.parser().windows_program(&written)?
        } else {
            let first = twins.remove(0);
            Command { also: twins, ..first }
        };
        command.may_be_projects |= own != lower || getter.is_some();
        self.line.commands.push(command.written_as(written));
        Ok(match cmdlet {
            "get-childitem" | "get-item" if !is_program => self.listed.clone(),
            _ if among(PURE, cmdlet) && matches!(input, Input::Nothing) => Input::Values,
            "foreach-object" if !matches!(input, Input::Files { .. }) => Input::Values,
            _ if among(PURE, cmdlet) => input,
            _ => Input::Text,
        })
    }

    /// The Unix commands that together do what a cmdlet does. None if it is not known here.
    fn twins(&mut self, cmdlet: &str, bound: &Bound, arguments: &[Argument], input: &Input) -> Parsed<Vec<Command>> {
        let mut paths = self.paths(bound, "path filepath")?;
        for word in bound.values("literalpath") {
            paths.push(self.path(&word, false)?);
        }
        let is_piped = paths.is_empty() && !matches!(input, Input::Nothing);
        if bound.is_uncertain || is_piped {
            paths.push(unknown());
        }
        let flag = |name, flag| if bound.has(name) { flag } else { "" };
        let twin = match cmdlet {
            _ if among(REDEFINING, cmdlet) => return Err(REDEFINES),
            "add-type" | "new-object" | "invoke-cimmethod" | "invoke-wmimethod" => return Err(CALLS_DOTNET),
            "invoke-history" => return Err(MADE_AT_RUN_TIME),
            "foreach-object" if !arguments.iter().all(is_block_or_property) => return Err(CALLS_DOTNET),
            _ if among(PURE, cmdlet) => unix_command("true", &[]),
            "invoke-expression" => {
                let script = bound.values("command");
                let ([script], false) = (&script[..], bound.is_uncertain) else { return Err(MADE_AT_RUN_TIME) };
                script.is_plain().then_some(()).ok_or(MADE_AT_RUN_TIME)?;
                self.evaluate(script)?;
                unix_command("true", &[])
            }
            "start-process" | "invoke-item" => return self.start_process(bound).map(|command| vec![command]),
            "get-childitem" | "get-item" => {
                let is_recursive = bound.has("recurse s depth");
                if paths.is_empty() {
                    paths.push(Word::plain("."));
                }
                let names = self.paths(bound, "filter include")?;
                self.listed = Input::Files { paths: paths.clone(), names, is_recursive };
                unix_command("ls", &paths)
            }
            "get-content" if is_piped && !bound.is_uncertain => {
                return Ok(search_of(input, unix_command("cat", &paths)));
            }
            "get-content" => unix_command("cat", &paths),
            "select-string" if is_piped && !bound.is_uncertain => {
                let files = if matches!(input, Input::Values) { &self.listed } else { input };
                return Ok(search_of(files, unix_command("grep", &[])));
            }
            "select-string" => unix_search("", &[], &paths),
            "push-location" if paths.is_empty() => unix_command("pwd", &[]),
            "set-location" | "push-location" => unix_command("cd", &paths),
            "remove-item" => unix_command(&format!("rm {} {}", flag("recurse", "-r"), flag("force", "-f")), &paths),
            "clear-content" => unix_command("truncate", &paths),
            "add-content" => unix_command("tee -a", &paths),
            "tee-object" if bound.has("variable") => unix_command("true", &[]),
            "set-content" | "out-file" | "tee-object" | "export-csv" => {
                unix_command(&format!("tee {}", flag("append", "-a")), &paths)
            }
            "new-item" | "mkdir" => return self.new_item(cmdlet, bound, paths),
            "copy-item" | "move-item" => {
                paths.push(self.paths(bound, "destination")?.pop().unwrap_or(Word::plain(".")));
                let program = if cmdlet == "copy-item" { format!("cp {}", flag("recurse", "-r")) } else { "mv".into() };
                if bound.is_uncertain {
                    return Ok(vec![unix_command(&program, &paths), unix_command("tee", &[unknown()])]);
                }
                unix_command(&program, &paths)
            }
            "rename-item" => {
                let name = self.paths(bound, "newname")?.pop().unwrap_or_else(unknown);
                paths.push(windows::beside(paths.first().unwrap_or(&name), &name));
                unix_command("mv", &paths)
            }
            "compress-archive" => unix_command("zip", &[self.paths(bound, "destinationpath")?, paths].concat()),
            "expand-archive" => {
                let folder = self.paths(bound, "destinationpath")?.pop().unwrap_or(Word::plain("."));
                unix_command("tar -x -f", &[paths, vec![Word::plain("-C"), folder]].concat())
            }
            "invoke-webrequest" => {
                self.written_by(bound, "outfile")?;
                if bound.is_uncertain && arguments.iter().any(|it| !it.list[0].is_plain()) {
                    return Ok(vec![unix_command("curl", &operands(arguments)), unix_command("tee", &[unknown()])]);
                }
                unix_command("curl", &operands(arguments))
            }
            _ => match ALIKE.iter().find(|(name, _)| *name == cmdlet) {
                // It takes its files from the pipe.
                Some((_, program)) if matches!(input, Input::Files { .. }) && among("cat touch", program) => {
                    unix_command(program, &[operands(arguments), vec![unknown()]].concat())
                }
                Some((_, program)) => unix_command(program, &operands(arguments)),
                None => return Ok(Vec::new()),
            },
        };
        Ok(vec![twin])
    }

    fn paths(&mut self, bound: &Bound, names: &str) -> Parsed<Vec<Word>> {
        bound.values(names).iter().map(|word| self.path(word, true)).collect()
    }

    /// Notes that the files which these parameters name are overwritten.
    fn written_by(&mut self, bound: &Bound, names: &str) -> Parsed {
        for target in self.paths(bound, names)? {
            self.line.redirections.push(Redirection { writes: true, appends: false, target });
        }
        Ok(())
    }

    fn new_item(&mut self, cmdlet: &str, bound: &Bound, mut paths: Vec<Word>) -> Parsed<Vec<Command>> {
        if let Some(name) = self.paths(bound, "name")?.pop() {
            paths = match &paths[..] {
                [] => vec![name],
                folders => folders.iter().map(|folder| windows::within(folder, &name)).collect(),
            };
        }
        let kind = bound.values("itemtype type").pop().unwrap_or_default().text.to_lowercase();
        let targets = self.paths(bound, "target value")?;
        Ok(vec![match kind.chars().next() {
            _ if cmdlet == "mkdir" => unix_command("mkdir", &paths),
            Some('d') => unix_command("mkdir", &paths),
            Some('h' | 'j' | 's') => unix_command("ln -s", &[targets, paths].concat()),
            _ if bound.has("force") => unix_command("tee", &paths),
            _ => unix_command("touch", &paths),
        }])
    }

    fn start_process(&mut self, bound: &Bound) -> Parsed<Command> {
        let mut words = bound.values("filepath");
        if bound.is_uncertain || words.len() != 1 {
            return Err(MADE_AT_RUN_TIME);
        }
        // They are joined with no quotes, and the program splits them anew.
        let arguments = bound.values("argumentlist args");
        if arguments.iter().all(Word::is_plain) {
            words.extend(windows::split(&windows::joined(&arguments)).into_iter().map(Word::plain));
        } else {
            words.push(Word { kind: Kind::AnyWords, ..unknown() });
        }
        self.line.wanders |= bound.has("workingdirectory");
        self.written_by(bound, "redirectstandardoutput redirectstandarderror")?;
        let inner = self.parser().windows_program(&words)?.written_as(words);
        let also = vec![unix_command("cat", &self.paths(bound, "redirectstandardinput")?)];
        Ok(Command { inner: vec![inner], also, ..unix_command("start", &[]) })
    }
}

/// The cmdlet whose parameters it has.
fn parameters_as(cmdlet: &str) -> &str {
    match cmdlet {
        "push-location" => "set-location",
        "invoke-item" => "start-process",
        other => other,
    }
}

fn is_block_or_property(argument: &Argument) -> bool {
    let text = argument.list[0].text.to_lowercase();
    if argument.list[0].is_plain() {
        among("-begin -end -process", &text) || among(PROPERTIES, &text)
    } else {
        text.starts_with('{')
    }
}

/// The arguments that are no parameters, and the values that a colon joins to one.
fn operands(arguments: &[Argument]) -> Vec<Word> {
    let mut words = Vec::new();
    for Argument { list, is_parameter } in arguments {
        for (at, word) in list.iter().enumerate() {
            let is_named = *is_parameter && at == 0;
            let text = if is_named { word.text.split_once(':').unwrap_or_default().1 } else { &word.text };
            words.push(windows::posix_word(&Word { text: text.into(), kind: word.kind }));
        }
    }
    words.retain(|word| !word.text.is_empty());
    words
}

/// What reads the files of a listing, or `otherwise` if `input` is none.
fn search_of(input: &Input, otherwise: Command) -> Vec<Command> {
    let Input::Files { paths, names, is_recursive } = input else { return vec![otherwise] };
    let mut twins = Vec::new();
    for path in paths {
        let (folder, last) = windows::folder_and_name(path);
        let has_wildcard = last.text.contains(['*', '?']);
        twins.push(match (is_recursive, has_wildcard) {
            (true, true) => unix_search("-r", &[last], &[folder]),
            (true, false) => unix_search("-r", names, std::slice::from_ref(path)),
            (false, true) => unix_search("", &[], std::slice::from_ref(path)),
            (false, false) => {
                let names =
                    if names.is_empty() { &[Word { text: "*".into(), kind: Kind::FileNames }] } else { &names[..] };
                unix_search("", &[], &Vec::from_iter(names.iter().map(|name| windows::within(path, name))))
            }
        });
    }
    twins
}
