# An application for Sidekiq, which gives itself work when it starts.
require "sidekiq/api"

class Square
  include Sidekiq::Worker

  def perform(number)
    Sidekiq.redis { |redis| redis.rpush("squares", number * number) }
  end
end

class Doomed
  include Sidekiq::Worker
  sidekiq_options retry: 0

  def perform
    raise "never"
  end
end

Sidekiq.configure_server do |config|
  config.options[:poll_interval_average] = 0.1
  config.on(:startup) do
    Square.perform_bulk((1..100).map { |number| [number] })
    Square.perform_in(0.2, 101)
    Doomed.perform_async
  end
end
