// One highlighter for LLVM IR, MLIR and SPIR-V, and one for C. Both know ukernel's commands.
// There is no list of ops: an op is the first word of a statement, or the first after an equals sign.

import {
  HighlightStyle,
  LanguageSupport,
  StreamLanguage,
  syntaxHighlighting
} from '@codemirror/language';
import { lineNumbers } from '@codemirror/view';
import { Tag, tags } from '@lezer/highlight';

export const IR_MIME = 'text/x-ukernel-ir';
export const C_MIME = 'text/x-ukernel-c';

// `%opt licm` is a command, but `%opt = add ...` defines a value.
const COMMAND = /^%%\w+|^%[A-Za-z][\w-]*(?=\s*$|\s+[^\s=,:])/;
const NAME = /^(?:"[^"]*"|[\w.$#-]+)/;
const TYPE = /^(?:[su]?i\d+|b?f\d+|index|void|ptr|label|half|float|double|tensor|memref|vector)$/;
const FLAG = /^(?:nsw|nuw|exact|disjoint|nneg|samesign|inbounds|noundef|mustprogress|willreturn)$/;
const JOINER = /^(?:to|step|else|do|case|default|iter_args|overflow|attributes|private)$/;

const C_TYPE = /^(?:void|_?[Bb]ool|char|short|int|long|float|double|(?:un)?signed|FILE|\w+_t)$/;
const C_KEYWORDS = new Set(
  `auto break case const continue default do else enum extern for goto if inline register restrict
  return sizeof static struct switch typedef union volatile while`.split(/\s+/)
);

// The tokenizer of a language in which a line may be a command.
const withCommands = inCode => (stream, state) => {
  if (stream.sol()) {
    Object.assign(state, { startsLine: true, expectsOp: true, inCommand: false });
  }
  if (stream.eatSpace()) {
    return null;
  }
  const { startsLine, expectsOp } = state;
  state.startsLine = state.expectsOp = false;

  if (startsLine && stream.match(COMMAND)) {
    state.inCommand = true;
    return 'command';
  }
  if (state.inCommand) {
    if (stream.match(/^#.*/)) return 'remark';
    if (stream.match(/^--[\w-]+/)) return 'flag';
    return stream.match(/^\S+/)[0].startsWith('@') ? 'place' : null;
  }
  return inCode(stream, state, startsLine, expectsOp);
};

function cToken(stream, state, startsLine) {
  if (state.inComment || stream.match('/*')) {
    state.inComment = !stream.match(/^.*?\*\//);
    if (state.inComment) stream.skipToEnd();
    return 'remark';
  }
  if (stream.match(/^\/\/.*/)) return 'remark';
  if (startsLine && stream.match(/^#\s*(?:include\s*<[^>]*>|\w+)/)) return 'flag';
  if (stream.match(/^(["'])(?:\\.|(?!\1).)*\1?/)) return 'text';
  if (stream.match(/^\d[\w.]*/)) return 'value';
  if (!stream.match(/^\w+/)) {
    stream.next();
    return null;
  }
  if (C_TYPE.test(stream.current())) return 'datatype';
  if (C_KEYWORDS.has(stream.current())) return 'op';
  return stream.peek() === '(' ? 'place' : null;
}

function irToken(stream, state, startsLine, expectsOp) {
  if (stream.match(/^(?:;|\/\/).*/)) {
    return 'remark';
  }
  if (startsLine && stream.match(/^[\w.$-]+:(?=\s|$)/)) {
    return 'place';
  }
  if (stream.eat(/[%@^]/)) {
    const sigil = stream.current();
    stream.match(NAME);
    return sigil === '%' ? 'value' : 'place';
  }
  if (stream.match(/^"[^"]*"?/)) {
    return expectsOp ? 'op' : 'text';
  }
  if (stream.match(/^[\w.]+/)) {
    return kindOfWord(stream.current(), expectsOp);
  }
  state.expectsOp = stream.next() === '=';
  return null;
}

function kindOfWord(word, expectsOp) {
  if (['undef', 'spirv.Undef', 'OpUndef'].includes(word)) return 'undef';
  if (['poison', 'ub.poison', 'OpPoisonKHR'].includes(word)) return 'poison';
  if (TYPE.test(word)) return 'datatype';
  if (FLAG.test(word)) return 'flag';
  return (expectsOp && /^([a-z]|Op[A-Z])/.test(word)) || JOINER.test(word) ? 'op' : null;
}

// In an editor each kind of token gets a class, which style/index.css colors. In Markdown,
// JupyterLab knows only the standard tags.
const STANDARD_TAGS = {
  command: tags.meta,
  remark: tags.comment,
  place: tags.propertyName,
  value: tags.propertyName,
  text: tags.string,
  undef: tags.operator,
  poison: tags.operator,
  datatype: tags.number,
  flag: tags.meta,
  op: tags.strong
};
const KINDS = Object.keys(STANDARD_TAGS);
const tokenTable = Object.fromEntries(KINDS.map(kind => [kind, Tag.define(STANDARD_TAGS[kind])]));
const classes = HighlightStyle.define(
  KINDS.map(kind => ({ tag: tokenTable[kind], class: `ukernel-${kind}` }))
);

const support = (name, inCode) =>
  new LanguageSupport(
    StreamLanguage.define({
      name,
      startState: () => ({}),
      token: withCommands(inCode),
      tokenTable,
      languageData: inCode === cToken ? { commentTokens: { line: '//' } } : {}
    }),
    // Messages and behaviors refer to lines by number.
    [syntaxHighlighting(classes), lineNumbers()]
  );

// JupyterLab has a mode for C, but that knows no commands and numbers no lines.
export const C_LANGUAGE = {
  name: 'ukernel-c',
  displayName: 'C with ukernel commands',
  mime: C_MIME,
  support: support('ukernel-c', cToken)
};

export const IR_LANGUAGE = {
  name: 'ukernel-ir',
  displayName: 'LLVM IR and MLIR',
  alias: ['llvm', 'mlir'],
  mime: IR_MIME,
  extensions: ['ll', 'mlir'],
  support: support('ukernel-ir', irToken)
};
