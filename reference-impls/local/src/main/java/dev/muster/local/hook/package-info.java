/** Finds and runs the scripts of a hook. */
package dev.muster.local.hook;
