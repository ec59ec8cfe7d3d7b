import { readFile } from 'node:fs/promises';
import type { WrappedPdfiumModule as Pdfium } from '@embedpdf/pdfium';
import { FailRequest } from '../../util/errors.js';
import { type Line, toParagraphs } from './paragraphs.js';

const MAX_MEMORY_MB = 512;
const PASSWORD_ERROR = 4;
/** What PDFium gives in place of a hyphen and the line break after it. */
const LINE_END_HYPHEN = 2;
const LINE_FEED = 10;

/** Gives a PDF's paragraphs, each as its lines. */
export type PdfReader = (bytes: Buffer) => string[][];

let compiled: Promise<WebAssembly.Module> | undefined;

const unreadable = (reason: string): FailRequest =>
  new FailRequest(`markdown() can't read this PDF: ${reason}; keep the file with save(), or read response.bytes()`);

/**
 * A reader for one file. Each has a PDFium of its own, which can be stopped at any point, is out of reach of other
 * files, and needs nothing freed.
 */
export async function loadPdfReader(): Promise<PdfReader> {
  const { init, WASM_PATH } = await import('./pdfium.js');
  compiled ??= readFile(WASM_PATH).then((wasm) => WebAssembly.compile(wasm));
  const program = await compiled;
  const pdfium = await init({
    print() {},
    printErr() {},
    instantiateWasm(imports: { env: Record<string, (bytes: number) => boolean> }, use: (made: object) => object) {
      const { emscripten_resize_heap: resize } = imports.env;
      imports.env.emscripten_resize_heap = (bytes) => {
        if (bytes >>> 0 > MAX_MEMORY_MB * 2 ** 20) throw unreadable(`it takes more than ${MAX_MEMORY_MB} MB of memory`);
        return !!resize?.(bytes);
      };
      return use(new WebAssembly.Instance(program, imports));
    },
  });
  return (bytes) => {
    try {
      return readDocument(pdfium, bytes);
    } catch (error) {
      throw error instanceof WebAssembly.RuntimeError ? unreadable('it is damaged') : error;
    }
  };
}

const viewMemory = ({ pdfium }: Pdfium): Buffer => Buffer.from(Reflect.get(pdfium.wasmExports, 'memory').buffer);

function readDocument(pdfium: Pdfium, bytes: Buffer): string[][] {
  pdfium.PDFiumExt_Init();
  const address = pdfium.pdfium.wasmExports.malloc(bytes.length);
  bytes.copy(viewMemory(pdfium), address);
  const document = pdfium.FPDF_LoadMemDocument(address, bytes.length, '');
  if (!document)
    throw unreadable(pdfium.FPDF_GetLastError() === PASSWORD_ERROR ? 'it needs a password' : 'it is damaged');
  const paragraphs = Array.from({ length: pdfium.FPDF_GetPageCount(document) }, (_, index) => {
    const page = pdfium.FPDF_LoadPage(document, index);
    if (!page) throw unreadable(`its page ${index + 1} is damaged`);
    const text = pdfium.FPDFText_LoadPage(page);
    const lines = readLines(pdfium, text);
    pdfium.FPDFText_ClosePage(text);
    pdfium.FPDF_ClosePage(page);
    return toParagraphs(lines);
  }).flat();
  if (!paragraphs.length) throw unreadable('it has no text, and a scan needs OCR');
  return paragraphs;
}

function readLines(pdfium: Pdfium, text: number): Line[] {
  const lines: Line[] = [];
  let line: Line | undefined;
  for (let at = 0, count = pdfium.FPDFText_CountChars(text); at < count; at++) {
    const code = pdfium.FPDFText_GetUnicode(text, at);
    if (code === LINE_END_HYPHEN && line) line.text += '-';
    if (code === LINE_FEED || code === LINE_END_HYPHEN) line = undefined;
    else if (line) line.text += String.fromCodePoint(code);
    else if (code > 32) {
      line = { text: String.fromCodePoint(code), ...measureLetter(pdfium, text, at) };
      lines.push(line);
    }
  }
  return lines;
}

function measureLetter(pdfium: Pdfium, text: number, at: number): Omit<Line, 'text'> {
  const { malloc, free } = pdfium.pdfium.wasmExports;
  // Two doubles for its origin, then six floats for its matrix.
  const out = malloc(40);
  pdfium.FPDFText_GetCharOrigin(text, at, out, out + 8);
  pdfium.FPDFText_GetMatrix(text, at, out + 16);
  const memory = viewMemory(pdfium);
  const [x, y] = [memory.readDoubleLE(out), memory.readDoubleLE(out + 8)];
  const [upX, upY] = [memory.readFloatLE(out + 24), memory.readFloatLE(out + 28)];
  free(out);
  const scale = Math.hypot(upX, upY);
  return { baseline: (x * upX + y * upY) / scale, fontSize: pdfium.FPDFText_GetFontSize(text, at) * scale };
}
