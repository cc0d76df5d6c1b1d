fn main() -> std::process::ExitCode {
    terrane_sdk::serve(terrane_provider_notes::provider())
}
