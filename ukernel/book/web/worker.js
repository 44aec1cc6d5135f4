// Runs ukernel/kernel/browser.py in Pyodide, off the page's thread.

const DRIVE = '/drive';
const SIGINT = 2;
const MILLISECONDS_BETWEEN_LOOKS = 250;

let starting;
let permit = null;
let lookedAt = 0;
// When each file in DRIVE was last the same as the page's.
const known = new Map();

onmessage = async ({ data }) => {
  if (data.site) {
    starting = start(data);
    return;
  }
  try {
    postMessage({ written: answer(await starting, data) });
  } catch (error) {
    console.error(error);
    postMessage({ failure: `${error.message ?? error}`.trim().split('\n').at(-1) });
  }
};

async function start({ site, folder }) {
  const at = name => new URL(site.runtime[name], site.address).href;
  const [pyodide, viz, packages] = await Promise.all([
    startPython(at('pyodide'), at('stdlib')),
    import(at('graphviz')).then(each => each.instance()),
    Promise.all(['libraries', 'ukernel'].map(name => download(at(name))))
  ]);
  packages.forEach(tar => extract(tar, pyodide.FS));
  // ukernel/host.py describes this module.
  pyodide.registerJsModule('ukernel_page', {
    address: site.address,
    lay_out: dot => viz.render(dot, { format: 'svg' }).output ?? '',
    fetch_z3() {
      const request = getNow(at('z3'));
      if (request) {
        pyodide.unpackArchive(request.response, 'gztar', { extractDir: '/' });
      }
      return Boolean(request);
    },
    send: text => postMessage(JSON.parse(text))
  });
  pyodide.FS.mkdirTree(`${DRIVE}/${folder}`);
  pyodide.FS.chdir(`${DRIVE}/${folder}`);
  const kernel = pyodide.pyimport('ukernel.kernel.browser').Kernel();
  // Python reads this one-element buffer every few steps.
  pyodide.setInterruptBuffer({
    get 0() {
      return isInterrupted() ? SIGINT : 0;
    },
    set 0(_) {}
  });
  return { FS: pyodide.FS, kernel };
}

async function startPython(indexURL, stdLibURL) {
  // Not every server knows the type of .wasm, and a browser insists on it.
  const instantiate = WebAssembly.instantiateStreaming;
  const headers = { 'Content-Type': 'application/wasm' };
  WebAssembly.instantiateStreaming = async (response, imports) =>
    instantiate(new Response((await response).body, { headers }), imports);
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(
    ['pyodide.js', 'pyodide.asm.js'].map(name => import(indexURL + name))
  );
  return loadPyodide({ indexURL, stdLibURL, createPyodideModule });
}

async function download(address) {
  const response = await fetch(address);
  if (!response.ok) {
    throw new Error(`${address} could not be fetched; reload the page`);
  }
  return new Response(response.body.pipeThrough(new DecompressionStream('gzip'))).arrayBuffer();
}

// Python's tarfile would make the start half as long again. These archives hold only plain files:
// each has a header of 512 bytes, and one with a long name follows an entry that holds the name.
function extract(tar, FS) {
  const bytes = new Uint8Array(tar);
  const decoder = new TextDecoder();
  const text = (at, most) => decoder.decode(bytes.subarray(at, at + most)).split('\0')[0];
  let longName = null;
  for (let at = 0; bytes[at]; ) {
    const size = parseInt(text(at + 124, 12), 8);
    const content = at + 512;
    if (text(at + 156, 1) === 'L') {
      longName = text(content, size);
    } else {
      write(FS, `/${longName ?? text(at, 100)}`, bytes.subarray(content, content + size));
      longName = null;
    }
    at = content + Math.ceil(size / 512) * 512;
  }
}

function write(FS, path, bytes) {
  FS.mkdirTree(path.slice(0, path.lastIndexOf('/')));
  FS.writeFile(path, bytes);
}

// For use in the middle of a call from Python, which cannot wait for a promise.
function getNow(address) {
  const request = new XMLHttpRequest();
  request.open('GET', address, false);
  request.responseType = 'arraybuffer';
  try {
    request.send();
  } catch {
    return null;
  }
  return request.status === 200 ? request : null;
}

// kernel.js says how an interrupt comes.
function isInterrupted() {
  if (!permit || Date.now() < lookedAt + MILLISECONDS_BETWEEN_LOOKS) {
    return false;
  }
  lookedAt = Date.now();
  permit = getNow(permit) && permit;
  return !permit;
}

// Returns the files that Python wrote meanwhile.
function answer({ FS, kernel }, data) {
  if (data.files) {
    replaceFiles(FS, data.files);
  }
  [permit, lookedAt] = [data.permit, Date.now()];
  kernel.handle(JSON.stringify(data.request));
  permit = null;
  const written = {};
  for (const [path, time] of filesIn(FS, DRIVE)) {
    if (known.get(path) !== time) {
      known.set(path, time);
      written[path.slice(DRIVE.length + 1)] = FS.readFile(path);
    }
  }
  return written;
}

function replaceFiles(FS, files) {
  for (const [path] of filesIn(FS, DRIVE)) {
    FS.unlink(path);
  }
  for (const [name, bytes] of Object.entries(files)) {
    const path = `${DRIVE}/${name}`;
    write(FS, path, bytes);
    known.set(path, +FS.stat(path).mtime);
  }
}

function* filesIn(FS, folder) {
  for (const name of FS.readdir(folder).filter(name => !/^(\.|__pycache__$)/.test(name))) {
    const path = `${folder}/${name}`;
    const { mode, mtime } = FS.lstat(path);
    if (FS.isDir(mode)) {
      yield* filesIn(FS, path);
    } else if (FS.isFile(mode)) {
      yield [path, +mtime];
    }
  }
}
