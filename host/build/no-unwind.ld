/* The standard library brings unwind tables back for every function. A plugin has its own, and catches its panics. */
SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT AFTER .text;
