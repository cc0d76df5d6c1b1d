//! Text in the character sets of the IANA registry.

use encoding_rs::{self as web, Encoding};
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use terrane_value::Value;

use super::encoding::{from_base64, to_base64};
use crate::function::{Call, Fault, Outcome};

#[derive(Clone, Copy)]
enum Charset {
    Ascii,
    /// As browsers read it, less the control codes that they fill its gaps with.
    Web(&'static Encoding),
    /// A Windows code page, with control codes in place of its extras from 0x80 to 0x9f.
    Iso(&'static Encoding),
    Dos(u16),
    Utf16Le,
    Utf16Be,
    /// Starts with a byte-order mark, and is big-endian without one.
    Utf16,
}

/// Each set's names and aliases. Those of browsers will not do: they take Latin-1 for Windows-1252.
#[rustfmt::skip]
static CHARSETS: &[(Charset, &str)] = {
    use Charset::*;
    &[
        (Web(&web::UTF_8_INIT), "UTF-8 csUTF8"),
        (Utf16, "UTF-16 csUTF16"),
        (Utf16Be, "UTF-16BE csUTF16BE"),
        (Utf16Le, "UTF-16LE csUTF16LE"),
        (Ascii, "US-ASCII iso-ir-6 ANSI_X3.4-1968 ANSI_X3.4-1986 ISO_646.irv:1991 ISO646-US us IBM367 cp367 csASCII"),
        (Iso(&web::WINDOWS_1252_INIT), "ISO-8859-1 ISO_8859-1:1987 ISO_8859-1 iso-ir-100 latin1 l1 IBM819 CP819 csISOLatin1"),
        (Web(&web::ISO_8859_2_INIT), "ISO-8859-2 ISO_8859-2:1987 ISO_8859-2 iso-ir-101 latin2 l2 csISOLatin2"),
        (Web(&web::ISO_8859_3_INIT), "ISO-8859-3 ISO_8859-3:1988 ISO_8859-3 iso-ir-109 latin3 l3 csISOLatin3"),
        (Web(&web::ISO_8859_4_INIT), "ISO-8859-4 ISO_8859-4:1988 ISO_8859-4 iso-ir-110 latin4 l4 csISOLatin4"),
        (Web(&web::ISO_8859_5_INIT), "ISO-8859-5 ISO_8859-5:1988 ISO_8859-5 iso-ir-144 cyrillic csISOLatinCyrillic"),
        (Web(&web::ISO_8859_6_INIT), "ISO-8859-6 ISO_8859-6:1987 ISO_8859-6 iso-ir-127 ECMA-114 ASMO-708 arabic csISOLatinArabic"),
        (Web(&web::ISO_8859_6_INIT), "ISO-8859-6-E ISO_8859-6-E csISO88596E ISO-8859-6-I ISO_8859-6-I csISO88596I"),
        (Web(&web::ISO_8859_7_INIT), "ISO-8859-7 ISO_8859-7:1987 ISO_8859-7 iso-ir-126 ELOT_928 ECMA-118 greek greek8 csISOLatinGreek"),
        (Web(&web::ISO_8859_8_INIT), "ISO-8859-8 ISO_8859-8:1988 ISO_8859-8 iso-ir-138 hebrew csISOLatinHebrew"),
        (Web(&web::ISO_8859_8_INIT), "ISO-8859-8-E ISO_8859-8-E csISO88598E ISO-8859-8-I ISO_8859-8-I csISO88598I"),
        (Iso(&web::WINDOWS_1254_INIT), "ISO-8859-9 ISO_8859-9:1989 ISO_8859-9 iso-ir-148 latin5 l5 csISOLatin5"),
        (Web(&web::ISO_8859_10_INIT), "ISO-8859-10 ISO_8859-10:1992 iso-ir-157 latin6 l6 csISOLatin6"),
        (Web(&web::ISO_8859_13_INIT), "ISO-8859-13 csISO885913"),
        (Web(&web::ISO_8859_14_INIT), "ISO-8859-14 ISO_8859-14:1998 ISO_8859-14 iso-ir-199 latin8 l8 iso-celtic csISO885914"),
        (Web(&web::ISO_8859_15_INIT), "ISO-8859-15 ISO_8859-15 Latin-9 csISO885915"),
        (Web(&web::ISO_8859_16_INIT), "ISO-8859-16 ISO_8859-16:2001 ISO_8859-16 iso-ir-226 latin10 l10 csISO885916"),
        (Web(&web::WINDOWS_874_INIT), "windows-874 cswindows874"),
        (Web(&web::WINDOWS_1250_INIT), "windows-1250 cswindows1250"),
        (Web(&web::WINDOWS_1251_INIT), "windows-1251 cswindows1251"),
        (Web(&web::WINDOWS_1252_INIT), "windows-1252 cswindows1252"),
        (Web(&web::WINDOWS_1253_INIT), "windows-1253 cswindows1253"),
        (Web(&web::WINDOWS_1254_INIT), "windows-1254 cswindows1254"),
        (Web(&web::WINDOWS_1255_INIT), "windows-1255 cswindows1255"),
        (Web(&web::WINDOWS_1256_INIT), "windows-1256 cswindows1256"),
        (Web(&web::WINDOWS_1257_INIT), "windows-1257 cswindows1257"),
        (Web(&web::WINDOWS_1258_INIT), "windows-1258 cswindows1258"),
        (Web(&web::KOI8_R_INIT), "KOI8-R csKOI8R"),
        (Web(&web::KOI8_U_INIT), "KOI8-U csKOI8U"),
        (Web(&web::MACINTOSH_INIT), "macintosh mac csMacintosh"),
        (Web(&web::SHIFT_JIS_INIT), "Shift_JIS MS_Kanji csShiftJIS"),
        (Web(&web::EUC_JP_INIT), "EUC-JP Extended_UNIX_Code_Packed_Format_for_Japanese csEUCPkdFmtJapanese"),
        (Web(&web::ISO_2022_JP_INIT), "ISO-2022-JP csISO2022JP"),
        (Web(&web::EUC_KR_INIT), "EUC-KR csEUCKR"),
        (Web(&web::GBK_INIT), "GBK CP936 MS936 windows-936 csGBK"),
        (Web(&web::GB18030_INIT), "GB18030 csGB18030"),
        (Web(&web::BIG5_INIT), "Big5 csBig5"),
        (Dos(437), "IBM437 cp437 437 csPC8CodePage437"),
        (Dos(850), "IBM850 cp850 850 csPC850Multilingual"),
        (Dos(852), "IBM852 cp852 852 csPCp852"),
        (Dos(855), "IBM855 cp855 855 csIBM855"),
        (Dos(858), "IBM00858 CCSID00858 CP00858 PC-Multilingual-850+euro csIBM00858"),
        (Dos(860), "IBM860 cp860 860 csIBM860"),
        (Dos(862), "IBM862 cp862 862 csPC862LatinHebrew"),
        (Dos(863), "IBM863 cp863 863 csIBM863"),
        (Dos(865), "IBM865 cp865 865 csIBM865"),
        (Dos(866), "IBM866 cp866 866 csIBM866"),
    ]
};

impl Charset {
    fn named(name: &str) -> Outcome<Self> {
        let is_it = |known: &str| known.eq_ignore_ascii_case(name.trim());
        let found = CHARSETS.iter().find(|(_, names)| names.split(' ').any(is_it));
        found.map(|(charset, _)| *charset).ok_or_else(|| {
            Fault::at(1, "is not the IANA name of a supported encoding, such as UTF-16LE")
                .quoting(name)
        })
    }

    /// For the sets with one byte to a character.
    fn character(self, byte: u8) -> Option<char> {
        let from_web = |encoding| decode_web(encoding, &[byte])?.chars().next();
        match self {
            _ if byte.is_ascii() => Some(byte.into()),
            Self::Iso(_) if byte < 0xa0 => Some(byte.into()),
            Self::Iso(encoding) | Self::Web(encoding) => {
                from_web(encoding).filter(|c| !c.is_control())
            }
            Self::Dos(page) => DECODING_TABLE_CP_MAP.get(&page)?.decode_char_checked(byte),
            _ => None,
        }
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        let units = text.encode_utf16();
        match self {
            Self::Utf16Le => Some(units.flat_map(u16::to_le_bytes).collect()),
            Self::Utf16Be => Some(units.flat_map(u16::to_be_bytes).collect()),
            Self::Utf16 => Self::Utf16Be.encode(&format!("\u{feff}{text}")),
            Self::Web(encoding) if !encoding.is_single_byte() => {
                let (bytes, _, had_errors) = encoding.encode(text);
                (!had_errors).then(|| bytes.into_owned())
            }
            _ => {
                let table: rustc_hash::FxHashMap<char, u8> =
                    (0..=255).filter_map(|byte| Some((self.character(byte)?, byte))).collect();
                text.chars().map(|c| table.get(&c).copied()).collect()
            }
        }
    }

    fn decode(self, bytes: &[u8]) -> Option<String> {
        match (self, bytes) {
            (Self::Utf16, [0xff, 0xfe, rest @ ..]) | (Self::Utf16Le, rest) => {
                decode_web(web::UTF_16LE, rest)
            }
            (Self::Utf16, [0xfe, 0xff, rest @ ..]) | (Self::Utf16 | Self::Utf16Be, rest) => {
                decode_web(web::UTF_16BE, rest)
            }
            (Self::Web(encoding), _) if !encoding.is_single_byte() => decode_web(encoding, bytes),
            _ => bytes.iter().map(|&byte| self.character(byte)).collect(),
        }
    }
}

fn decode_web(encoding: &'static Encoding, bytes: &[u8]) -> Option<String> {
    encoding.decode_without_bom_handling_and_without_replacement(bytes).map(String::from)
}

pub(super) fn encode(call: &Call) -> Outcome {
    let bytes = Charset::named(call.text(1))?.encode(call.text(0));
    let bytes = bytes.ok_or_else(|| Fault::at(0, "holds a character that the encoding lacks"))?;
    Ok(Value::string(to_base64(&bytes)))
}

pub(super) fn decode(call: &Call) -> Outcome {
    let text = Charset::named(call.text(1))?.decode(&from_base64(call.text(0))?);
    let text = text.filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
    text.map(Value::string).ok_or_else(|| Fault::at(0, "holds bytes that the encoding lacks"))
}
