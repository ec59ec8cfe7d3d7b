import { isUtf8 } from 'node:buffer';
import { decodeBuffer, getEncoding } from 'encoding-sniffer';

/** The standard looks for a `<meta>` in this many bytes. Browsers go on to the end of the head. */
const PRESCAN_BYTES = 1024;
const MAX_HEAD_BYTES = 64 * 1024;
/** A byte order mark fits in these. */
const BOM_BYTES = 3;
/** Browsers read GBK as its superset. The decoder lacks x-user-defined, which in a `<meta>` means Windows-1252. */
const READ_AS: Record<string, string> = { GBK: 'gb18030', 'x-user-defined': 'windows-1252' };

export function decode(bytes: Buffer, mediaType: string, contentType?: string): string {
  return decodeAs(bytes, encodingOf(bytes, mediaType, contentType));
}

/** Chooses as a browser does: by the byte order mark, else the header, else the document, else the bytes. */
export function encodingOf(bytes: Buffer, mediaType: string, contentType = ''): string {
  const isMarkup = /^$|html$|xml$/.test(mediaType);
  return getEncoding(bytes, {
    transportLayerEncodingLabel: /charset\s*=\s*["']?([^\s;"']+)/i.exec(contentType)?.[1],
    // A `<meta>` that is quoted in JSON or plain text declares nothing.
    maxBytes: isMarkup ? Math.max(PRESCAN_BYTES, headLength(bytes)) : BOM_BYTES,
    defaultEncoding: mediaType.endsWith('json') || isUtf8(bytes) ? 'utf-8' : 'windows-1252',
  });
}

export function decodeAs(bytes: Buffer, encoding: string): string {
  return decodeBuffer(bytes, { userEncoding: READ_AS[encoding] ?? encoding });
}

function headLength(bytes: Buffer): number {
  return bytes.toString('latin1', 0, MAX_HEAD_BYTES).search(/<\/head|<body/i);
}
