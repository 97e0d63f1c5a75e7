//! Finding secrets in a text, and masking them.
#![no_main]

#[path = "../../host/config/src/secrets/assignments.rs"]
mod assignments;
#[path = "../../host/config/src/secrets/find.rs"]
mod find;
#[path = "../../host/config/src/secrets/found.rs"]
mod found;
#[path = "../../host/config/src/secrets/masks.rs"]
mod masks;
#[path = "../../host/config/src/secrets/secrecy.rs"]
mod secrecy;
#[path = "../../host/config/src/secrets/tags.rs"]
mod tags;
#[path = "../../host/config/src/secrets/words.rs"]
mod words;

use self::found::Origin;

const SECRET: &str = "q7Zx91LmPw40KdTe";

libfuzzer_sys::fuzz_target!(|text: &str| {
    words::commands(text);
    // `§` places the known secret.
    let text = &text.replace('§', SECRET);
    for origin in [Origin::Message, Origin::Output, Origin::SecretsFile] {
        // With no file for its key, it makes one up.
        let mut masks = masks::Masks::new(tags::Tags::new("".into()));
        masks.add_certain("TOKEN", SECRET);
        masks.learn(text, origin);
        let masked = masks.apply(text).into_owned();
        assert!(!masked.contains(SECRET), "{masked:?}");
        assert_eq!(masked.matches('\n').count(), text.matches('\n').count(), "{masked:?}");
        masks.meanings(&Vec::from_iter(masks::masks_in(&masked)), text);

        // A text that comes in two pieces is masked as a whole one is.
        let settled = masks.settled_length(&text[..text.floor_char_boundary(text.len() / 2)]);
        assert_eq!(masks.apply(&text[..settled]).into_owned() + &masks.apply(&text[settled..]), masked);
    }
});
