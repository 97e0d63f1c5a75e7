//! The `autovisualiser` extension: charts, maps and diagrams, drawn as SVG in pages that need no script and no network.

mod canvas;
mod colour;
mod figures;
mod input;
mod page;
mod scale;
mod sheet;
#[cfg(test)]
mod tests;
mod text;
mod tools;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use brant_sdk::mcp::{Resource, ResourceContents};
use brant_sdk::{Call, Content, Context, Error, Extension, Host, Open, Preview, Result, ToolResult, Toolbox};
use page::Page;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

brant_sdk::export!(include_str!("../manifest.json"), extension: Visualiser);

const GUIDE: &str = "When a picture would show a trend, share, flow, hierarchy, place or process better than words, \
    draw it. The user gets a link to it; you do not see it, and need not repeat its data.";

const IN_ADDRESS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_');

struct Visualiser {
    dir: PathBuf,
    working_dir: PathBuf,
}

impl Extension for Visualiser {
    fn open(host: &Host, open: Open) -> Result<Self> {
        Ok(Self { dir: host.info()?.data_dir, working_dir: open.working_dir })
    }

    fn tools(&self) -> Toolbox<Self> {
        tools::all()
    }

    fn instructions(&self, _call: &Call) -> Result<String> {
        Ok(GUIDE.into())
    }
}

impl Visualiser {
    fn locate(&self, path: &str) -> Result<PathBuf> {
        Ok(std::path::absolute(self.working_dir.join(brant_sdk::path::expand_home(path)))?)
    }

    /// The file that the model wants the picture in, if any.
    fn output_file(&self, output: Option<&str>) -> Result<Option<PathBuf>> {
        let Some(output) = output.filter(|output| !output.is_empty()) else { return Ok(None) };
        if ![".svg", ".html"].iter().any(|ending| output.to_lowercase().ends_with(ending)) {
            return Err(Error::invalid(
                "`output` must end in .svg or .html; `shell` can convert the picture afterwards",
            ));
        }
        self.locate(output).map(Some)
    }

    fn preview(&self, output: Option<&str>) -> Result<Preview> {
        let writes = Vec::from_iter(self.output_file(output)?);
        Ok(Preview { replaces: writes.clone(), writes, ..Preview::default() })
    }

    /// Saves the page and its picture under a name that follows from the content, so that nothing else is replaced.
    fn publish(&self, page: &Page, output: Option<&str>) -> Result<ToolResult> {
        let (html, mut hasher) = (page.html(), DefaultHasher::new());
        html.hash(&mut hasher);
        let words = page.title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem: String = words.flat_map(|word| word.chars().chain(['-'])).take(40).collect();
        let name = format!("{}{:012x}", stem.to_lowercase(), hasher.finish() >> 16);
        let [page_file, picture_file] = ["html", "svg"].map(|kind| self.dir.join(format!("{name}.{kind}")));
        fs::create_dir_all(&self.dir)
            .and_then(|()| fs::write(&page_file, &html))
            .and_then(|()| fs::write(&picture_file, &page.svg))
            .context(format_args!("cannot save to {}", self.dir.display()))?;

        let mut said = page.notes.iter().fold(String::new(), |said, note| format!("{said}{note} "));
        if let Some(file) = self.output_file(output)? {
            let is_picture = file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("svg"));
            let verb = if file.exists() { "Overwrote" } else { "Saved to" };
            brant_save::save(&file, if is_picture { &page.svg } else { &html }.as_bytes())?;
            said += &format!("{verb} {}.", output.unwrap_or_default());
        } else {
            said += &format!("Saved as a page, with the picture beside it as {name}.svg.");
        }

        let mime_type = Some("text/html".to_owned());
        let uri = format!("ui://autovisualiser/{name}");
        let resource = ResourceContents { uri, mime_type: mime_type.clone(), text: Some(html), blob: None };
        let link = Resource { uri: address(&page_file), name: format!("{name}.html"), mime_type, description: None };
        let mut result = ToolResult::text(said);
        result.content.extend([Content::ResourceLink(link), Content::Resource { resource }]);
        Ok(result)
    }
}

fn address(file: &Path) -> String {
    let path = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), IN_ADDRESS))
}
