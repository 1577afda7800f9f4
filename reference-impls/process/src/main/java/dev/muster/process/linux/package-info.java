/** The Linux system calls that the native trackers need, through JNA. */
package dev.muster.process.linux;
