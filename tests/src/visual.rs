//! Charts and apps: the model gets a line, the front end a page, and the user a link to a file.

use serde_json::json;

use crate::support::{Home, Model, assert_contains, model};

/// The text of the file that the terminal links.
fn linked(printed: &str) -> String {
    let (_, rest) = printed.split_once("→ file://").unwrap_or_else(|| panic!("no link in:\n{printed}"));
    let link = brant_base::http::Url::parse(&format!("file://{}", rest.lines().next().unwrap())).unwrap();
    std::fs::read_to_string(link.to_file_path().unwrap()).unwrap()
}

#[test]
fn a_chart_is_saved_and_linked_and_stays_out_of_the_context() {
    let home = Home::new();
    let data = json!({"title": "Offices", "markers": [{"lat": 51.5, "lng": 0, "name": "London"}]});
    let script =
        || Model::script([model::call("autovisualiser__render_map", json!({"data": data})), model::text("ok")]);
    let model = script();
    let output = home.run(&model, &["--with-builtin", "autovisualiser"]).ok();
    let page = linked(&output.stderr);
    assert_contains(&page, ">London<");
    assert!(!output.stderr.contains("ui://"), "{}", output.stderr);
    let told = model.last().tool_results().concat();
    assert!(page.len() > 10_000 && told.len() < 400 && told.contains("offices-"), "{told}");

    let events = home.run(&script(), &["--with-builtin", "autovisualiser", "--output-format", "stream-json"]).ok();
    assert_contains(&events.stdout, "ui://autovisualiser/offices-");
    assert_contains(&events.stdout, &json!(page).to_string());
}

#[test]
fn an_app_is_written_on_the_side_and_outlasts_the_session() {
    let home = Home::new();
    let page = model::text("<html><title>Tally</title><button>Add one</button></html>");
    let model = Model::script([model::call("apps__create_app", json!({"prd": "A tally"})), page, model::text("ok")]);
    assert_contains(&linked(&home.run(&model, &["--with-builtin", "apps"]).ok().stderr), "<button>Add one</button>");
    assert_eq!(model.requests()[1].texts("user"), ["A tally"]);
    assert!(!model.last().json().to_string().contains("Add one"));

    let model = Model::script([model::call("apps__list_apps", json!({})), model::text("ok")]);
    home.run(&model, &["--with-builtin", "apps"]).ok();
    assert_contains(&model.last().tool_results()[0], "tally: Tally");
}

fn bars(svg: &str) -> Vec<&str> {
    svg.split("<path ").filter(|path| path.contains("<title>")).collect()
}

#[test]
fn a_stacked_chart_is_drawn_from_a_file_as_people_save_it() {
    let home = Home::new();
    let tables: [&[u8]; 5] = [
        b"Sales, by month\n\nMonth;North;South\nJan;1200,5;30\nFeb;40\nTotal;1240,5;30\n",
        b"Month,North,South\nJan,1200.5,30\nFeb,40,\n",
        b"\xef\xbb\xbfMonth;North;South;\r\nJan;1.200,5;30;\r\n;;;\r\nFeb;40;;\r\n",
        b"sep=,\n\"Month\", North ,South\nJan,\"$1,200.50\",30\nFeb,40\n\n",
        b"Month\tNorth\tSouth\nJan\t1200.5\t30\nFeb\t40\t",
    ];
    let chart = |path: &str| {
        let arguments =
            json!({"data": {"type": "bar", "stacked": true}, "table": {"path": path}, "output": "out/c.svg"});
        let model = Model::script([model::call("autovisualiser__show_chart", arguments), model::text("ok")]);
        home.run(&model, &["--with-builtin", "autovisualiser"]).ok();
        model.last().tool_results().remove(0)
    };
    let mut pictures = Vec::new();
    for table in tables {
        home.write("work/t.csv", table);
        assert_contains(&chart("t.csv"), "Drew North, South over 2 rows, from Jan to Feb.");
        pictures.push(home.read("work/out/c.svg"));
    }
    let cells = json!([["Month", "North", "South"], ["Jan", 1200.5, 30], ["Feb", 40]]);
    let fill = json!({"path": "t.xlsx", "operation": "update_cell", "row": 1, "col": 1, "values": cells});
    let filling = Model::script([model::call("computercontroller__xlsx_tool", fill), model::text("ok")]);
    home.run(&filling, &["--with-builtin", "computercontroller"]).ok();
    assert_contains(&chart("t.xlsx"), "Drew North, South");
    pictures.push(home.read("work/out/c.svg"));
    assert!(pictures.iter().all(|picture| *picture == pictures[0]));
    let left_edge = |bar: &str| bar.split_once("d=\"M").unwrap().1.split([' ', ',']).next().unwrap().to_owned();
    let edges: Vec<_> = bars(&pictures[0]).into_iter().map(left_edge).collect();
    assert!(edges.len() == 3 && edges[0] == edges[2] && edges[0] != edges[1], "{edges:?}");

    home.write("work/t.csv", "Month;North\nJan;1.200\n");
    assert_contains(&chart("t.csv"), "t.csv: row 2, column `North`: `1.200` is not plainly one number");
    home.write(".config/brant/permission.yaml", "user:\n  never_allow: ['read(t.csv)']");
    assert_contains(&chart("t.csv"), "This call was refused");
}
