// Gives each code cell the language of its text. JupyterLab would give all of them the kernel's.

import { C_MIME, IR_MIME } from './language.js';

const HEADER = /^\s*%%(\w+)/;
const IR_HEADERS = ['ir', 'puzzle', 'answer', 'shared'];
// Some exercises ask for a pass.
const PYTHON_ANSWER = /^\s*%%answer[^]*^def /m;
// Any magic but those whose argument is Python.
const COMMAND = /^%(?!time|prun|debug|config)[a-z]/;
const PYTHON_STRING = /("{3}|'{3})[^]*?(\1|$)/g;
// The kernel makes the same guess, in ukernel/kernel/cells.py.
const IR_LINES = [
  /^\s*(;|\/\/)/,
  /^[ \t]*((define|declare)[ \t]+[\w%{<@"]|target[ \t]+(datalayout|triple)\b)/m,
  /^[ \t]*(\w+\.(func|module)[ \t]+[\w@]|module[ \t]*(\{|@|attributes\b))/m,
  /^[ \t]*"(builtin\.module|\w+\.func)"[ \t]*\(/m,
  /^[ \t]*%[\w.$-]+(:\d+)?(, *%[\w.$-]+)* *=(?!=)/m,
  /^[ \t]*(ret +(void|i\d+)\b|br +(label|i1) )/m
];

const C_LINES = [
  /^[ \t]*#[ \t]*include[ \t]*[<"]/m,
  /^(static +|const +)*(void|bool|char|short|int|long|float|double|(un)?signed|struct|\w+_t)\b[\w *]+\([^%@{};]*\)\s*\{/m
];

function holdsC(source) {
  const header = HEADER.exec(source)?.[1];
  if (header && !['puzzle', 'answer'].includes(header)) {
    return header === 'c';
  }
  const text = source.replace(PYTHON_STRING, '');
  return C_LINES.some(line => line.test(text)) && !/^(define|def) /m.test(text);
}

function holdsIr(source) {
  const header = HEADER.exec(source);
  if (header) {
    return IR_HEADERS.includes(header[1]) && !PYTHON_ANSWER.test(source);
  }
  const lines = source.trim().split(/\s*\n\s*/);
  const text = source.replace(PYTHON_STRING, '');
  return lines.every(line => COMMAND.test(line)) || IR_LINES.some(line => line.test(text));
}

export function highlightCells(notebook) {
  const watched = new WeakSet();

  function watch(cell) {
    const update = () => {
      const source = cell.sharedModel.getSource();
      if (holdsC(source)) {
        cell.mimeType = C_MIME;
      } else if (holdsIr(source)) {
        cell.mimeType = IR_MIME;
      } else if ([C_MIME, IR_MIME].includes(cell.mimeType)) {
        cell.mimeType = notebook.codeMimetype;
      }
    };
    watched.add(cell);
    cell.contentChanged.connect(update);
    // The notebook resets every cell when its kernel starts. Answer once it has told the editor.
    cell.mimeTypeChanged.connect(() => queueMicrotask(() => cell.isDisposed || update()));
    update();
  }

  function watchNewCells() {
    for (const cell of notebook.model?.cells ?? []) {
      if (cell.type === 'code' && !watched.has(cell)) {
        watch(cell);
      }
    }
  }

  notebook.modelContentChanged.connect(watchNewCells);
  watchNewCells();
}
