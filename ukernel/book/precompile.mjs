// node precompile.mjs PYODIDE FOLDER: runs precompile.py in Pyodide, with FOLDER as /build.

import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

const [runtime, folder] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(runtime));
const pyodide = await loadPyodide();
pyodide.mountNodeFS('/build', folder);
pyodide.runPython(readFileSync(new URL('precompile.py', import.meta.url), 'utf8'));
