//! A model that goes round in circles.

use super::*;

/// Makes the calls of `commands` over and over, whatever it is told.
fn circling(commands: &'static [&'static str]) -> Model {
    Model::new(|_, request| shell(commands[request.tool_results().len() % commands.len()]))
}

#[test]
fn a_loop_gets_one_nudge_and_then_ends_the_turn() {
    let cases: [(&[&str], usize); 4] =
        [(&["false"], 3), (&["echo failed in 0.$RANDOM''s; false"], 3), (&["touch a", "rm a"], 8), (&["true"], 20)];
    for (commands, calls_run) in cases {
        let model = circling(commands);
        Home::new().run(&model, &[]).fails(3, "the model keeps repeating the same calls");
        assert_eq!(model.last().tool_results().len(), calls_run, "{commands:?}");
        assert_eq!(model.requests().len(), calls_run + 2);
        assert_contains(&last_told(&model), "you keep making the same calls");
    }
    let invented = Model::new(|_, _| call("no_such_tool", json!({})));
    Home::new().run(&invented, &[]).fails(3, "keeps repeating");
}

#[test]
fn a_model_that_heeds_the_nudge_goes_on() {
    Home::new().run(&doing([shell("false"), shell("false"), shell("false"), shell("false"), shell("true")]), &[]).ok();
}

#[test]
fn honest_polling_goes_on() {
    for command in ["sleep 0.01; false", "echo x >>log; wc -l log; false"] {
        let model = doing((0..25).map(|_| shell(command)));
        Home::new().run(&model, &[]).ok();
        assert_eq!(model.last().tool_results().len(), 25);
    }
}

#[test]
fn endless_text_is_cut_off() {
    let sentence = format!("{} again. ", "I will check the file, and then the next one,".repeat(5));
    let endless = || reply(vec![json!({"content": sentence}); 500], "stop", 100);
    let model = doing([endless()]);
    let output = Home::new().run(&model, &[]).ok();
    assert!(output.stdout.len() < 20_000, "{}", output.stdout.len());
    assert!(model.last().texts("assistant")[0].len() < 500);
    assert_contains(&last_told(&model), "repeated the same text");
    Home::new().run(&doing([endless(), endless()]), &[]).fails(3, "keeps repeating the same text");
}

#[test]
fn default_middleware_can_be_disabled() {
    let home = Home::new();
    home.write(CONFIG, "disabled_middleware: [loops]");
    home.run(&circling(&["false"]), &["--max-turns", "8"]).fails(3, "the limit of 8 turns");
}
