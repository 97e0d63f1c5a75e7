//! A change to a workbook keeps what it does not touch.

use serde_json::{Value, json};

use super::documents::xlsx;
use super::{Case, check, samples};
use crate::support::{Home, assert_contains};

fn put<'a>(row: u32, column: u32, value: impl Into<Value>, expected: &'a str) -> Case<'a> {
    xlsx("a.xlsx", "update_cell", json!({"row": row, "col": column, "value": value.into()}), expected)
}

fn get<'a>(sheet: &str, range: &str, expected: &'a str) -> Case<'a> {
    xlsx("a.xlsx", "get_range", json!({"worksheet": sheet, "range": range}), expected)
}

fn home_with(data: &str, sums: &str, names: &str) -> Home {
    let home = Home::new();
    home.write("work/a.xlsx", samples::two_sheets(data, sums, names));
    home
}

fn part(home: &Home, name: &str) -> String {
    samples::part(&home.path("work/a.xlsx"), name)
}

/// A formula in each row of column A, each with the stored result 7.
fn column_of(formulas: &[&str]) -> String {
    let rows = formulas.iter().map(|formula| format!("<row><c><f>{formula}</f><v>7</v></c></row>"));
    format!("<sheetData>{}</sheetData>", rows.collect::<String>())
}

#[test]
fn only_the_results_that_depend_on_a_changed_cell_are_dropped() {
    // Data!I2 is changed, which is also a price in the table.
    let stale = [
        "A2+1",
        "Data!I2",
        "SUM(data!$I:$I)",
        "SUM(Data!2:2)",
        "SUM('Data:My sums'!I2)",
        "Rate*2",
        "Doubled",
        "SUM(Sales[Price])",
        "SUM(Sales[[Item]:[Twice]])",
        "ROWS(Sales)",
        "INDIRECT(\"Data!I\"&amp;2)",
        "OFFSET(Data!A1,1,8)",
        "SUM(Data!H2:INDEX(Data!J:J,2))",
        "SUMIF(Data!A1:A9,1,Data!I1)",
        "Data!J2",
    ];
    let kept = [
        "40+2",
        "I2",
        "Data!I3+Data!H2",
        "\"Data!I2\"",
        "[1]Data!I2",
        "Other",
        "SUM(Sales[Item])",
        "Sales[[#Headers],[Price]]",
        "SUMIF(Data!A1:A9,Data!I1,Data!B1:B9)",
        "A16*LOG10(1)",
        "Data!J3",
    ];
    let twice = |row| format!(r#"<row r="{row}"><c r="J{row}"><f>Sales[[#This Row],[Price]]*2</f><v>2</v></c></row>"#);
    let names = r#"<definedName name="Rate">Data!$I$2</definedName><definedName name="Doubled">rate*2</definedName>
        <definedName name="Other">Data!$A$1</definedName>"#;
    let data = format!("<sheetData>{}{}</sheetData>", twice(2), twice(3));
    let home = home_with(&data, &column_of(&[&stale[..], &kept].concat()), names);
    let results =
        stale.map(|formula| (formula, "not calculated")).into_iter().chain(kept.map(|formula| (formula, "7")));
    let lines = results.zip(1..).map(|((formula, result), row)| format!("A{row}: ={formula} -> {result}"));
    let expected = lines.collect::<Vec<_>>().join("\n").replace("&amp;", "&");
    check(&home, &[put(2, 9, 5, "Wrote I2…"), get("My sums", "A:A", &expected)]);
    assert_contains(&part(&home, "xl/book.xml"), r#"<calcPr fullCalcOnLoad="1"/>"#);
}

#[test]
fn no_part_of_an_array_is_left_out_of_date() {
    let data = r#"<sheetData><row><c><v>1</v></c><c><f t="array" ref="B1:B2">A1:A2*2</f><v>2</v></c></row>
        <row><c><v>2</v></c><c><v>4</v></c></row><row><c><v>3</v></c><c><v>6</v></c></row></sheetData>"#;
    let after = "A1: 1 | B1: =A1:A2*2 -> not calculated\nA2: 100 | B2: not calculated\nA3: 3 | B3: 6";
    check(
        &home_with(data, &column_of(&["Data!B2"]), ""),
        &[
            put(2, 2, 1, "…B1:B2 holds one array formula; write outside it"),
            put(2, 1, 100, "Wrote A2…"),
            get("Data", "A:B", after),
            get("My sums", "A1", "A1: =Data!B2 -> not calculated"),
        ],
    );
}

#[test]
fn a_value_keeps_the_type_of_its_cell() {
    let data = r#"<cols><col min="1" max="1" style="1"/><col min="2" max="2" style="2"/></cols><sheetData><row>
        <c s="1"/><c s="2"><v>45000</v></c><c s="3"><v>0.5</v></c><c s="4"><v>0.1</v></c><c t="b"><v>1</v></c>
        <c t="inlineStr"><is><t>1.9</t></is></c><c><v>5</v></c></row></sheetData>"#;
    let home = home_with(data, "<sheetData/>", "");
    let values = json!([["1.10", "2026-03-01", "9:30", "15%", "false", "1.20", "n/a"], [7, "2026-03-01 12:00"]]);
    let stored = "A1: \"1.10\" | B1: 2026-03-01 | C1: 09:30:00 | D1: 0.15 | E1: FALSE | F1: \"1.20\" | G1: \"n/a\"\n\
        A2: \"7\" | B2: 2026-03-01T12:00:00";
    check(
        &home,
        &[
            put(1, 2, "01/03/2026", "…B1: it is for a date or a time; write `01/03/2026` as 2026-03-01…"),
            put(1, 2, "2026-03-01T09:00+02:00", "…B1: it is for a date or a time…"),
            put(1, 7, "1,234.50", "…G1: it is for a number; write `1,234.50` as 1234.5…"),
            xlsx("a.xlsx", "update_cell", json!({"row": 1, "col": 1, "values": values}), "Wrote 9 cells…"),
            get("Data", "1:2", stored),
        ],
    );
    assert_contains(&part(&home, "xl/1.xml"), r#"<c r="B1" s="2"><v>46082</v></c>"#);
}

#[test]
fn a_tables_header_renames_its_column_everywhere() {
    let names = r#"<definedName name="Prices">Sales[price]</definedName>"#;
    let home = home_with("<sheetData/>", &column_of(&["SUM(Sales[Price])&amp;\"[Price]\""]), names);
    check(
        &home,
        &[
            put(1, 9, "item", "…the table `Sales` would have two columns `item`"),
            put(1, 9, "", "…I1 names a column of the table `Sales`…"),
            put(4, 9, 1, "…I4 is in the totals of the table `Sales`…"),
            put(1, 8, 2026, "Wrote H1…"),
            put(1, 9, "Cost [€] & tax", "Wrote I1…"),
            get("Data", "1:1", r#"H1: "2026" | I1: "Cost [€] & tax""#),
            get("My sums", "A1", r#"A1: =SUM(Sales[Cost '[€'] & tax])&"[Price]" -> 7"#),
        ],
    );
    let table = part(&home, "xl/table.xml");
    assert_contains(&table, r#"<tableColumn name="2026" id="1"/><tableColumn name="Cost [€] &amp; tax" id="2"/>"#);
    assert_contains(&table, "Sales[[#This Row],[Cost &apos;[€&apos;] &amp; tax]]*2");
    assert_contains(&part(&home, "xl/book.xml"), ">Sales[Cost &apos;[€&apos;] &amp; tax]<");
}

#[test]
fn a_formula_is_stored_as_the_format_spells_it() {
    let home = home_with("<sheetData/>", "<sheetData/>", "");
    let formula =
        |text: &str, expected| xlsx("a.xlsx", "update_cell", json!({"row": 2, "col": 10, "formula": text}), expected);
    let stored = [
        ("=xlookup(A1,B:B,C:C)", "_xlfn.XLOOKUP(A1,B:B,C:C)"),
        ("=IFS(A1,\"IFS(\",TRUE,_xlfn.STDEV.S(B:B))", "_xlfn.IFS(A1,\"IFS(\",TRUE,_xlfn.STDEV.S(B:B))"),
        ("=LET(a, SUM(A:A), a*2)", "_xlfn.LET(_xlpm.a, SUM(A:A), _xlpm.a*2)"),
        ("=BYROW(A1:B2,SUM)", "_xlfn.BYROW(A1:B2,_xleta.SUM)"),
        ("=[@Price]*2", "Sales[[#This Row],[Price]]*2"),
        ("=SORT('My sums'!A1#)", "_xlfn._xlws.SORT(_xlfn.ANCHORARRAY('My sums'!A1))"),
    ];
    let shown = stored.map(|(_, stored)| format!("J2: ={stored} -> not calculated"));
    let mut cases = vec![
        formula("=SUM(A1", "…the formula lacks a `)`"),
        formula("=IF(A1;2;3)", "…separated by `,`, and not by `;`"),
    ];
    for ((typed, _), shown) in stored.iter().zip(&shown) {
        cases.extend([formula(typed, "Wrote J2…"), get("Data", "J2", shown)]);
    }
    check(&home, &cases);
    assert_contains(&part(&home, "xl/1.xml"), r#"<c r="J2" cm="1"><f t="array" ref="J2">"#);
    assert_contains(&part(&home, "xl/metadata.xml"), r#"fDynamic="1""#);
}

#[test]
fn a_cell_that_merging_hides_takes_no_value() {
    let data = r#"<sheetData/><mergeCells><mergeCell ref="A1:B2"/></mergeCells>"#;
    check(
        &home_with(data, "<sheetData/>", ""),
        &[
            put(2, 2, "lost", "…B2 is hidden in the merged cells A1:B2; write to A1"),
            xlsx("a.xlsx", "update_cell", json!({"row": 1, "col": 1, "values": [["seen", "", "next"]]}), "Wrote 3…"),
            get("Data", "1:2", r#"A1: "seen" | C1: "next""#),
        ],
    );
}
