// Command empty is the yardstick for the cost of a whole process.
package main

func main() {}
