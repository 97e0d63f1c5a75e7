//! What a scripted model cannot see: previews, an editor's buffers, and pixels.

use std::fs;
use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_sdk::extension::Diff;
use brant_sdk::service::{Buffer, ReadBuffer};
use brant_sdk::testing::{TestHost, TestInstance};
use brant_sdk::{Content, Preview, Result, ToolResult};
use image::{GenericImageView, ImageFormat, Rgb, RgbImage};
use serde_json::{Value, json};

fn open(buffer: Option<&'static str>) -> TestInstance {
    let editor = move |_: ReadBuffer| Ok(Buffer { text: buffer.map(Into::into) });
    TestHost::new(crate::PLUGIN).service(editor).open().unwrap()
}

#[test]
fn previews_say_what_would_be_touched_and_touch_nothing() {
    let developer = open(None);
    let path = developer.working_dir().join("f");
    fs::write(&path, "a\n").unwrap();
    let (paths, named) = (vec![path.clone()], Preview { summary: "f".into(), ..Preview::default() });
    let diffs = vec![Diff { path: path.clone(), before: Some("a\n".into()), after: "b\n".into() }];
    let reading = Preview { reads: paths.clone(), ..named.clone() };
    let writing = Preview { writes: paths.clone(), diffs, ..named.clone() };
    let editing = Preview { reads: paths.clone(), ..writing.clone() };
    let searching = Preview { summary: "x in f".into(), excerpts_only: true, ..reading.clone() };
    let failing = Preview { summary: String::new(), diffs: Vec::new(), ..editing.clone() };
    let shell = brant_shell::Shell::for_commands(None).name();
    let running = Preview { command: Some("f".into()), shell, ..named.clone() };
    let url = "https://example.com/a.png";
    let cases = [
        ("shell", json!({"command": "f"}), running),
        ("job", json!({"id": 2, "action": "stop"}), Preview { summary: "stop 2".into(), ..named.clone() }),
        ("read", json!({"path": "f"}), reading.clone()),
        ("tree", json!({"path": "f"}), reading.clone()),
        ("search", json!({"pattern": "x", "path": "f"}), searching),
        ("read_image", json!({"source": "f"}), reading),
        ("read_image", json!({"source": url}), Preview { summary: url.into(), urls: vec![url.into()], ..named }),
        ("write", json!({"path": "f", "content": "b\n"}), Preview { replaces: paths, ..writing }),
        ("edit", json!({"path": "f", "before": "a", "after": "b"}), editing),
        ("edit", json!({"path": "f", "before": "z", "after": "b"}), failing),
    ];
    for (name, arguments, expected) in cases {
        assert_eq!(developer.preview(name, arguments).unwrap(), expected);
    }
    assert_eq!(fs::read_to_string(path).unwrap(), "a\n");
}

#[test]
fn unsaved_text_is_read_and_never_saved_for_the_user() {
    let developer = open(Some("a\nunsaved\n"));
    let path = developer.working_dir().join("f");
    fs::write(&path, "\u{feff}a\r\n").unwrap();
    assert_eq!(
        developer.tool("read", json!({"path": "f"})).unwrap(),
        ToolResult::text("1\ta\n2\tunsaved\n[The file has 2 lines.]")
    );
    developer.tool("edit", json!({"path": "f", "before": "saved", "after": "done"})).unwrap_err();
    assert_eq!(fs::read_to_string(path).unwrap(), "\u{feff}a\r\n");
}

fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    RgbImage::from_pixel(width, height, Rgb([9, 99, 199])).write_to(&mut Cursor::new(&mut bytes), format).unwrap();
    bytes
}

/// The media type and size of what the model is sent.
fn look(file: &[u8], crop: Value) -> Result<(String, (u32, u32))> {
    let developer = open(None);
    fs::write(developer.working_dir().join("f"), file).unwrap();
    let result = developer.tool("read_image", json!({"source": "f", "crop": crop}))?;
    let [_, Content::Image { data, mime_type }] = &result.content[..] else { panic!("no image in {result:?}") };
    Ok((mime_type.clone(), image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap().dimensions()))
}

#[test]
fn images_are_fitted_to_what_vendors_accept() {
    let crop = json!({"x": 5, "y": 5, "width": 4, "height": 99});
    let cases = [
        (picture(20, 10, ImageFormat::Jpeg), Value::Null, "image/jpeg", (20, 10)),
        (picture(20, 10, ImageFormat::WebP), Value::Null, "image/png", (20, 10)),
        (picture(4000, 20, ImageFormat::Png), Value::Null, "image/png", (2000, 10)),
        (picture(9000, 1, ImageFormat::Png), Value::Null, "image/png", (2000, 1)),
        (picture(20, 10, ImageFormat::Png), crop, "image/png", (4, 5)),
    ];
    for (file, crop, mime_type, size) in cases {
        assert_eq!(look(&file, crop).unwrap(), (mime_type.into(), size));
    }
}

#[test]
fn bad_images_are_refused() {
    let png = picture(20, 10, ImageFormat::Png);
    let mut vast = picture(1, 1, ImageFormat::Gif);
    vast[6..10].fill(0xff);
    let outside = json!({"x": 20, "y": 0, "width": 1, "height": 1});
    let cases = [
        (&png[..png.len() / 2], Value::Null, "cannot decode f: "),
        (&vast, Value::Null, "cannot decode f: Memory limit exceeded"),
        (&png, outside, "`crop` covers no part of the image, which is 20x10"),
    ];
    for (file, crop, expected) in cases {
        let message = look(file, crop).unwrap_err().message;
        assert!(message.starts_with(expected), "{message}");
    }
}
