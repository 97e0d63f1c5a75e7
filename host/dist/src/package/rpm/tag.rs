//! The numbers of rpm's tags.

// In the signature.
pub const SIGNATURE_REGION: u32 = 62;
pub const HEADER_SHA256: u32 = 273;
pub const SIGNED_SIZE: u32 = 1000;
pub const UNPACKED_PAYLOAD_SIZE: u32 = 1007;

// In the header.
pub const HEADER_REGION: u32 = 63;
pub const LANGUAGES: u32 = 100;
pub const NAME: u32 = 1000;
pub const VERSION: u32 = 1001;
pub const RELEASE: u32 = 1002;
pub const SUMMARY: u32 = 1004;
pub const DESCRIPTION: u32 = 1005;
pub const BUILD_TIME: u32 = 1006;
pub const SIZE: u32 = 1009;
pub const LICENSE: u32 = 1014;
pub const PACKAGER: u32 = 1015;
pub const GROUP: u32 = 1016;
pub const URL: u32 = 1020;
pub const OS: u32 = 1021;
pub const ARCH: u32 = 1022;
pub const FILE_SIZES: u32 = 1028;
pub const FILE_MODES: u32 = 1030;
pub const FILE_RDEVS: u32 = 1033;
pub const FILE_TIMES: u32 = 1034;
pub const FILE_DIGESTS: u32 = 1035;
pub const FILE_LINK_TARGETS: u32 = 1036;
pub const FILE_FLAGS: u32 = 1037;
pub const FILE_USERS: u32 = 1039;
pub const FILE_GROUPS: u32 = 1040;
pub const SOURCE_RPM: u32 = 1044;
pub const FILE_VERIFY_FLAGS: u32 = 1045;
pub const CHANGELOG_TIMES: u32 = 1080;
pub const CHANGELOG_NAMES: u32 = 1081;
pub const CHANGELOG_TEXTS: u32 = 1082;
pub const FILE_DEVICES: u32 = 1095;
pub const FILE_INODES: u32 = 1096;
pub const FILE_LANGUAGES: u32 = 1097;
pub const FOLDER_INDEXES: u32 = 1116;
pub const BASE_NAMES: u32 = 1117;
pub const FOLDER_NAMES: u32 = 1118;
pub const PAYLOAD_FORMAT: u32 = 1124;
pub const PAYLOAD_COMPRESSOR: u32 = 1125;
pub const FILE_DIGEST_ALGORITHM: u32 = 5011;
pub const ENCODING: u32 = 5062;
pub const PAYLOAD_DIGEST: u32 = 5092;
pub const PAYLOAD_DIGEST_ALGORITHM: u32 = 5093;

// A relation to other packages has three lists: names, flags and versions.
pub const PROVIDES: [u32; 3] = [1047, 1112, 1113];
pub const REQUIRES: [u32; 3] = [1049, 1048, 1050];
pub const RECOMMENDS: [u32; 3] = [5046, 5048, 5047];
