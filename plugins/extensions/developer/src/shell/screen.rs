//! Output as a person would have seen it in a terminal: without escape codes, and with overwritten text gone.

use vte::{Params, Parser, Perform};

/// The size of the terminal that commands are given. Text does not wrap, but the cursor cannot jump beyond these.
const ROWS: usize = 24;
const COLUMNS: usize = 200;

pub fn render(output: String) -> String {
    if !output.contains(['\x1b', '\r', '\x08']) {
        return output;
    }
    let mut screen = Screen { lines: vec![Vec::new()], row: 0, column: 0, saved: (0, 0), top: 0 };
    let mut parser = Parser::new();
    for line in output.split_inclusive('\n') {
        parser.advance(&mut screen, line.trim_end_matches('\n').as_bytes());
        // A code that was never ended must not swallow the rest of the output. This byte cancels it.
        parser.advance(&mut screen, if line.ends_with('\n') { b"\x18\n" } else { b"" });
    }
    let lines: Vec<String> = screen.lines.into_iter().map(String::from_iter).collect();
    lines.join("\n")
}

/// What has scrolled off the top stays.
struct Screen {
    lines: Vec<Vec<char>>,
    row: usize,
    column: usize,
    saved: (usize, usize),
    /// The first line that is on the screen.
    top: usize,
}

impl Screen {
    fn go_to_row(&mut self, row: usize) {
        self.row = row.max(self.top);
        self.top = self.top.max((self.row + 1).saturating_sub(ROWS));
        if self.row >= self.lines.len() {
            self.lines.resize(self.row + 1, Vec::new());
        }
    }

    fn jump(&mut self, row: usize, column: usize) {
        self.go_to_row(row.min(self.top + ROWS - 1));
        self.column = column.min(COLUMNS.max(self.lines[self.row].len()));
    }

    fn erase_in_line(&mut self, mode: usize) {
        let line = &mut self.lines[self.row];
        let cursor = self.column.min(line.len());
        match mode {
            0 => line.truncate(cursor),
            1 => line[..cursor.min(COLUMNS)].fill(' '),
            _ => line.clear(),
        }
    }
}

impl Perform for Screen {
    fn print(&mut self, character: char) {
        let line = &mut self.lines[self.row];
        if self.column >= line.len() {
            line.resize(self.column + 1, ' ');
        }
        line[self.column] = character;
        self.column += 1;
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\n' => {
                self.go_to_row(self.row + 1);
                self.column = 0;
            }
            b'\r' => self.column = 0,
            b'\x08' => self.column = self.column.saturating_sub(1),
            b'\t' => self.print('\t'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: char) {
        let param = |index| params.iter().nth(index).and_then(<[u16]>::first).map_or(0, |value| usize::from(*value));
        let count = param(0).max(1);
        let Self { row, column, top, .. } = *self;
        match action {
            _ if !intermediates.is_empty() => {}
            'A' => self.jump(row.saturating_sub(count), column),
            'B' => self.jump(row + count, column),
            'C' => self.jump(row, column + count),
            'D' => self.jump(row, column.saturating_sub(count)),
            'E' => self.jump(row + count, 0),
            'F' => self.jump(row.saturating_sub(count), 0),
            'G' => self.jump(row, count - 1),
            'H' | 'f' => self.jump(top + count - 1, param(1).saturating_sub(1)),
            'K' => self.erase_in_line(param(0)),
            'J' if param(0) == 0 => {
                self.erase_in_line(0);
                self.lines.truncate(row + 1);
            }
            'J' if param(0) == 2 => {
                self.lines.truncate(top);
                self.go_to_row(row);
            }
            's' => self.saved = (row, column),
            'u' => self.jump(self.saved.0, self.saved.1),
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, action: u8) {
        match (intermediates, action) {
            ([], b'7') => self.saved = (self.row, self.column),
            ([], b'8') => self.jump(self.saved.0, self.saved.1),
            _ => {}
        }
    }
}
